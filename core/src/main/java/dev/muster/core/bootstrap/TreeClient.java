package dev.muster.core.bootstrap;

import dev.muster.Result;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.ClientHandshake;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.Tcp;
import dev.muster.platform.Endpoint;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One try by a rank to join the tree: it connects to the root, is given a parent, and awaits the
 * directory.
 */
final class TreeClient {
  private final TreeLinks links;
  private final JoinContext context;
  private final Root root;
  private final Endpoint.Inet rootAddress;
  private final String node;
  private final Owner.Part part;

  private @Nullable Directory directory;
  private @Nullable Deadline answerDue;
  private boolean claimed;

  TreeClient(TreeLinks links, Root root, Endpoint.Inet rootAddress, String node) {
    this.links = links;
    this.context = links.context;
    this.root = root;
    this.rootAddress = rootAddress;
    this.node = node;
    this.part = links.owner.part();
  }

  /** Whether the root has heard this rank's claim, so that trying again would make a second. */
  boolean hasClaimed() {
    return claimed;
  }

  /** Without a result, either the job has failed or the root did not take the call. */
  Optional<Directory> run() {
    Optional<Channel> call = Optional.empty();
    try {
      call = Tcp.connect(context.platform(), rootAddress, part.owner());
      if (call.isPresent() && claimAt(call.get()) && findParent(call.get())) {
        awaitRoster();
      }
    } catch (RuntimeException e) {
      var _ = context.failure().fail(e);
    }
    if (directory != null && !context.failure().hasFailed()) {

      return Optional.of(directory);
    }
    if (claimed) {
      links.tellFailure();
      call.ifPresent(channel -> links.poller.dismiss(List.of(channel), links.failed()));
    }
    part.close();
    return Optional.empty();
  }

  private boolean claimAt(Channel toRoot) {
    // A firewall may drop calls to one of the root's addresses, and let another through.
    Deadline nextAddress = context.after(context.settings().timeout().dividedBy(4));
    ClientHandshake handshake = new ClientHandshake(context, links.secret, toRoot);
    Optional<Message.Challenge> challenge =
        next(toRoot, () -> nextAddress.orSooner(links.deadline())).flatMap(handshake::proven);
    if (challenge.isPresent()) {
      String ip = toRoot.localEndpoint().ip();
      Optional<Message.Location> location =
          context.failure().hasFailed()
              ? Optional.empty()
              : Optional.of(
                  links.listen(
                      node, ip, Tcp.isLoopback(ip) && !root.isLocal(), part.owner().part()));
      var _ = handshake.claim(challenge.get(), context.rank(), context.size(), location);
      claimed = true;
    }
    return claimed;
  }

  private boolean findParent(Channel toRoot) {
    Optional<Message> answer = next(toRoot, links::deadline);
    if (answer.orElse(null) instanceof Message.Parent parent) {
      if (parent.rank() == 0) {
        links.setParent(0, toRoot);
      } else {
        callParent(parent, toRoot);
      }
    } else if (answer.orElse(null) instanceof Message.TryAgain) {
      claimed = false;
      return false;
    } else {
      blame(0, toRoot, answer);
    }
    return !context.failure().hasFailed();
  }

  private void callParent(Message.Parent parent, Channel toRoot) {
    // A parent that reached the root by loopback is on the root's host.
    String ip =
        Tcp.isLoopback(parent.location().ip()) && !root.isLocal()
            ? rootAddress.ip()
            : parent.location().ip();
    Optional<Channel> call =
        Tcp.connectToPeer(
            context.platform(), new Endpoint.Inet(ip, parent.location().port()), part.owner());
    if (call.isPresent()) {
      ClientHandshake handshake = new ClientHandshake(context, links.secret, call.get());
      // Half the time that is left, so that the root hears whose fault it is before its own is up.
      Deadline due = context.after(Duration.ofNanos(links.deadline().remainingNanos() / 2));
      Optional<Message.Challenge> challenge =
          next(call.get(), () -> due.orSooner(links.deadline())).flatMap(handshake::proven);
      if (challenge.isPresent()) {
        var _ =
            handshake.claim(
                challenge.get(), context.rank(), context.size(), Optional.of(parent.location()));
        // Until the parent has taken this rank in, only the root would tell it of a failure.
        if (next(call.get(), () -> due.orSooner(links.deadline())).orElse(null)
            instanceof Message.Linked) {
          links.setParent(parent.rank(), call.get());
          links.poller.dismiss(List.of(toRoot), new Message.Linked());
          return;
        }
      }
    }
    // A parent that has heard of a failure leaves, and then the root knows the cause.
    Deadline brief = context.after(JoinContext.ANSWER_TIME);
    if (next(toRoot, () -> brief).orElse(null) instanceof Message.Failed failed) {
      context.failure().fail(failed.origin());
    }
    context
        .failure()
        .fail(
            Failures.by(
                parent.rank(),
                call.filter(channel -> !channel.hasEnded()).isPresent()
                    ? Result.TIMEOUT
                    : Result.REMOTE_ERROR,
                NodeBootstrap.STEP,
                "rank "
                    + parent.rank()
                    + " does not answer rank "
                    + context.rank()
                    + " at "
                    + ip
                    + " port "
                    + parent.location().port(),
                "See that rank's output. Every host must be able to reach any TCP port of every other."));
  }

  private void awaitRoster() {
    Map.Entry<Integer, Channel> parent = links.parent().orElseThrow();
    Optional<Message> answer = Optional.empty();
    while (answer.isEmpty() && !context.failure().hasFailed() && !parent.getValue().hasEnded()) {
      answer = nextAnswer(parent.getValue());
      Deadline deadline = answerDue != null ? answerDue : links.deadline();
      if (answer.isEmpty() && deadline.hasPassed()) {
        if (answerDue != null) {
          break;
        }
        askWhoIsMissing();
      } else if (answer.isEmpty()) {
        listen(List.of(parent.getValue()), deadline);
      }
    }
    answer = answer.or(() -> nextAnswer(parent.getValue()));
    if (answer.orElse(null) instanceof Message.Complete complete) {
      directory = Directory.fromBytes(complete.outcome());
    } else {
      blame(parent.getKey(), parent.getValue(), answer);
    }
  }

  /** A parent that echoes the question is asking its own, and may have to wait for it in vain. */
  private Optional<Message> nextAnswer(Channel parent) {
    Message message = parent.next();
    for (; message instanceof Message.Expired; message = parent.next()) {
      answerDue = context.after(JoinContext.ANSWER_TIME.multipliedBy(2));
    }
    return Optional.ofNullable(message);
  }

  private void askWhoIsMissing() {
    if (answerDue == null && links.parent().isPresent()) {
      answerDue = context.after(JoinContext.ANSWER_TIME);
      links.parent().orElseThrow().getValue().send(new Message.Expired());
    }
  }

  /**
   * The channel's next message, unless it ends or the time is up. Children are let in meanwhile.
   */
  private Optional<Message> next(Channel channel, Supplier<Deadline> deadline) {
    Message message = channel.next();
    while (message == null && !channel.hasEnded() && !deadline.get().hasPassed()) {
      listen(List.of(channel), deadline.get());
      message = channel.next();
    }
    return Optional.ofNullable(message);
  }

  private void listen(List<Channel> others, Deadline until) {
    List<Channel> channels = new ArrayList<>(others);
    channels.addAll(links.children.values());
    links
        .listener()
        .ifPresentOrElse(
            listener -> listener.listen(channels, until, this::adopt),
            () -> links.poller.exchange(channels, until.remainingNanos()));
    links.hearChildren(this::askWhoIsMissing);
  }

  private void adopt(Message.Claim claim, Channel channel) {
    if (claim.location().isEmpty()) {
      // It has the directory already, and waits for this rank.
      links.early.put(claim.rank(), channel);
      links.owner.push(channel::close);
      return;
    }
    links.adopt(claim.rank(), channel);
    channel.send(new Message.Linked());
    claim.news().ifPresent(context.failure()::fail);
  }

  /** Fails the job with what a rank has said in place of an answer, or with its silence. */
  private void blame(int rank, Channel channel, Optional<Message> said) {
    context
        .failure()
        .fail(
            said.orElse(null) instanceof Message.Failed failed
                ? failed.origin()
                : channel.hasEnded()
                    ? JoinFailures.death(rank)
                    : Origin.of(JoinFailures.silence(context, rank)));
  }
}
