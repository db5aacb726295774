package dev.muster.core.cluster;

import dev.muster.Result;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.RollCall;
import dev.muster.core.rendezvous.Doorkeeper;
import dev.muster.core.rendezvous.Introduction;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One try by a rank to join the tree: it calls the root, is given a parent, and awaits the roster.
 */
final class Recruit {
  private final Branches branches;
  private final Job job;
  private final Root root;
  private final Endpoint.Inet rootAddress;
  private final String node;
  private final Owner.Part part;
  private final Owner.Part doorPart;
  private @Nullable Doorkeeper door;
  private @Nullable Roster roster;
  private @Nullable Deadline answerDue;
  private boolean claimed;

  Recruit(Branches branches, Root root, Endpoint.Inet rootAddress, String node) {
    this.branches = branches;
    this.job = branches.job;
    this.root = root;
    this.rootAddress = rootAddress;
    this.node = node;
    this.part = branches.owner.part();
    this.doorPart = part.owner().part();
  }

  /** Whether the root has heard this rank's claim, so that trying again would make a second. */
  boolean hasClaimed() {
    return claimed;
  }

  /** Without a result, either the job has failed or the root did not take the call. */
  Optional<Roster> enlist() {
    Optional<Channel> call = Optional.empty();
    try {
      call = Tcp.call(job.platform(), rootAddress, part.owner());
      if (call.isPresent() && claimAt(call.get()) && findParent(call.get())) {
        awaitRoster();
      }
    } catch (RuntimeException e) {
      var _ = job.fail(e);
    }
    if (roster != null && !job.hasFailed()) {
      doorPart.close();
      return Optional.of(roster);
    }
    if (claimed) {
      branches.tellFailure();
      call.ifPresent(channel -> branches.poller.dismiss(List.of(channel), branches.failed()));
    }
    part.close();
    return Optional.empty();
  }

  private boolean claimAt(Channel toRoot) {
    // A firewall may drop calls to one of the root's addresses, and let another through.
    Deadline nextAddress = job.after(job.settings().timeout().dividedBy(4));
    Introduction introduction = new Introduction(job, branches.secret, toRoot);
    Optional<Message.Challenge> challenge =
        next(toRoot, () -> nextAddress.orSooner(branches.deadline())).flatMap(introduction::proven);
    if (challenge.isPresent()) {
      Optional<Message.Whereabouts> whereabouts =
          job.hasFailed() ? Optional.empty() : Optional.of(openDoor(toRoot.localEndpoint().ip()));
      var _ =
          introduction.claim(challenge.get(), branches.self, job.members().total(), whereabouts);
      claimed = true;
    }
    return claimed;
  }

  /** Opens the door at which this rank's children will call. */
  private Message.Whereabouts openDoor(String ip) {
    Platform platform = job.platform();
    int listener =
        Tcp.isLoopback(ip) && !root.isLocal()
            ? Tcp.listenEverywhere(platform, 0, doorPart)
            : Tcp.listen(platform, new Endpoint.Inet(ip, 0), doorPart);
    door = new Doorkeeper(job, branches.poller, branches.secret, listener, branches.self);
    doorPart.owner().push(door::drop);
    return new Message.Whereabouts(node, ip, platform.sockets().localEndpoint(listener).port());
  }

  private boolean findParent(Channel toRoot) {
    Optional<Message> answer = next(toRoot, branches::deadline);
    if (answer.orElse(null) instanceof Message.Parent parent) {
      if (parent.rank() == 0) {
        branches.setParent(0, toRoot);
      } else {
        callParent(parent, toRoot);
      }
    } else if (answer.orElse(null) instanceof Message.TryAgain) {
      claimed = false;
      return false;
    } else {
      blame(0, toRoot, answer);
    }
    return !job.hasFailed();
  }

  private void callParent(Message.Parent parent, Channel toRoot) {
    // A parent that reached the root by loopback is on the root's host.
    String ip =
        Tcp.isLoopback(parent.whereabouts().ip()) && !root.isLocal()
            ? rootAddress.ip()
            : parent.whereabouts().ip();
    Optional<Channel> call =
        Tcp.call(job.platform(), new Endpoint.Inet(ip, parent.whereabouts().port()), part.owner());
    if (call.isPresent()) {
      Introduction introduction = new Introduction(job, branches.secret, call.get());
      // Half the time that is left, so that the root hears whose fault it is before its own is up.
      Deadline due = job.after(Duration.ofNanos(branches.deadline().remainingNanos() / 2));
      Optional<Message.Challenge> challenge =
          next(call.get(), () -> due.orSooner(branches.deadline())).flatMap(introduction::proven);
      if (challenge.isPresent()) {
        var _ =
            introduction.claim(
                challenge.get(), branches.self, job.members().total(), Optional.empty());
        // Until the parent has taken this rank in, only the root would tell it of a failure.
        if (next(call.get(), () -> due.orSooner(branches.deadline())).orElse(null)
            instanceof Message.Linked) {
          branches.setParent(parent.rank(), call.get());
          branches.poller.dismiss(List.of(toRoot), new Message.Linked());
          return;
        }
      }
    }
    // A parent that has heard of a failure leaves, and then the root has the true story.
    Deadline brief = job.after(Job.ANSWER_TIME);
    if (next(toRoot, () -> brief).orElse(null) instanceof Message.Failed failed) {
      job.fail(failed.failure());
    }
    job.fail(
        Failures.by(
            parent.rank(),
            call.filter(channel -> !channel.hasEnded()).isPresent()
                ? Result.TIMEOUT
                : Result.REMOTE_ERROR,
            Branches.STEP,
            "rank "
                + parent.rank()
                + " does not answer rank "
                + branches.self
                + " at "
                + ip
                + " port "
                + parent.whereabouts().port(),
            "See that rank's output. Every host must be able to reach any TCP port of every other."));
  }

  private void awaitRoster() {
    Map.Entry<Integer, Channel> parent = branches.parent().orElseThrow();
    Optional<Message> answer = Optional.empty();
    while (answer.isEmpty() && !job.hasFailed() && !parent.getValue().hasEnded()) {
      answer = nextAnswer(parent.getValue());
      Deadline deadline = answerDue != null ? answerDue : branches.deadline();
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
    if (answer.orElse(null) instanceof Message.Places places) {
      roster = Roster.fromBytes(places.roster());
    } else {
      blame(parent.getKey(), parent.getValue(), answer);
    }
  }

  /** A parent that echoes the question is asking its own, and may have to wait for it in vain. */
  private Optional<Message> nextAnswer(Channel parent) {
    Message message = parent.next();
    for (; message instanceof Message.Expired; message = parent.next()) {
      answerDue = job.after(Job.ANSWER_TIME.multipliedBy(2));
    }
    return Optional.ofNullable(message);
  }

  private void askWhoIsMissing() {
    if (answerDue == null && branches.parent().isPresent()) {
      answerDue = job.after(Job.ANSWER_TIME);
      branches.parent().orElseThrow().getValue().send(new Message.Expired());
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
    channels.addAll(branches.children.values());
    if (door == null) {
      branches.poller.exchange(channels, until.remainingNanos());
    } else {
      door.listen(channels, until, this::adopt);
    }
    branches.hearChildren(this::askWhoIsMissing);
  }

  private void adopt(Message.Claim claim, Channel channel) {
    branches.adopt(claim.rank(), channel);
    channel.send(new Message.Linked());
    claim.news().ifPresent(job::fail);
  }

  /** Fails the job with what a rank has said in place of an answer, or with its silence. */
  private void blame(int rank, Channel channel, Optional<Message> said) {
    job.fail(
        said.orElse(null) instanceof Message.Failed failed
            ? failed.failure()
            : channel.hasEnded()
                ? Failures.death(rank, Branches.STEP)
                : RollCall.silentRank(job, rank));
  }
}
