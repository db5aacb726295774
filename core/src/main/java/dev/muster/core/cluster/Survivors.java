package dev.muster.core.cluster;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import dev.muster.core.rendezvous.Doorkeeper;
import dev.muster.core.rendezvous.Introduction;
import dev.muster.core.rendezvous.Names;
import dev.muster.core.rendezvous.Secret;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.core.support.Phrases;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Lets the ranks that outlive a failure agree on who they are.
 *
 * <p>They try the nodes in order. In the first that has a survivor, whoever takes the door counts
 * those who come, and gives all of them the same list. To keep two lists from both going on, one is
 * good only if it has a majority, or lacks none but ranks that a survivor knows to have failed.
 */
public final class Survivors {
  private static final String STEP = "shrinking";
  private static final String DOOR = "door";

  /** The ranks that came, ascending, and whether they may go on. */
  private record Count(List<Integer> ranks, boolean isEnough) {
    static Count read(WireReader in) {
      return new Count(Arrays.stream(in.getInts()).boxed().toList(), in.getFlag());
    }
  }

  private final Job job;
  private final Secret secret;
  private final Optional<Cluster> cluster;
  private final Duration patience;
  private final Failure known;
  private final int self;
  private final int total;
  private final Owner owner = new Owner();

  /** {@code id} is for this purpose alone. Without a cluster, the job was one node. */
  public Survivors(Job failed, UniqueId id, Optional<Cluster> cluster, Duration patience) {
    this.job = new Job(failed.platform(), failed.settings(), failed.members());
    this.secret = new Secret(id);
    this.cluster = cluster;
    this.patience = Collections.min(List.of(patience, Options.MAX_TIMEOUT));
    this.known = failed.origin().orElseThrow();
    this.self = failed.members().self();
    this.total = failed.members().total();
  }

  /** The survivors' old ranks, ascending. */
  public List<Integer> count() {
    try {
      Poller poller = job.openBell(owner);
      for (int node = 0; node < cluster.map(old -> old.roster().nodes()).orElse(1); node++) {
        Optional<Count> count = isLost(node) ? Optional.empty() : meetAt(node, poller);
        if (count.isPresent() && count.get().isEnough()) {
          return count.get().ranks();
        } else if (count.isPresent()) {
          throw tooFew(count.get().ranks());
        }
      }
      throw tooFew(List.of(self));
    } catch (PlatformException e) {
      throw new MusterException(Failures.of(e, OptionalInt.of(self), STEP), e);
    } finally {
      owner.unwind(job.log()::warn);
    }
  }

  /** The old culprit is still to blame: its failure may be what kept the others from coming. */
  private MusterException tooFew(List<Integer> came) {
    BitSet absent = new BitSet();
    absent.set(0, total);
    came.forEach(absent::clear);

    return new MusterException(
        new Failure(
            Result.TIMEOUT,
            known.culprit().isPresent() ? known.culprit() : absent.stream().findFirst(),
            STEP,
            "too few of the "
                + total
                + " ranks came within "
                + Phrases.of(patience)
                + " to be sure that no others go on without them: "
                + Phrases.ranks(absent)
                + " did not",
            Optional.empty(),
            "Wait longer, or restart the job with the next generation."),
        null);
  }

  private boolean isLost(int node) {
    return cluster.isPresent()
        && cluster.get().roster().members(node).equals(known.culprit().stream().boxed().toList());
  }

  /** Nothing if nobody in the node answers. */
  private Optional<Count> meetAt(int node, Poller poller) {
    boolean home = cluster.map(old -> old.roster().nodeOf(self) == node).orElse(true);
    Deadline deadline = job.after(patience);
    do {
      try (Owner.Part door = owner.part();
          Owner.Part call = owner.part()) {
        int listener = home ? listen(node, door) : Sockets.NONE;
        Optional<Count> count =
            listener != Sockets.NONE
                ? Optional.of(host(listener, door, poller, call.owner()))
                : call(node, call.owner()).flatMap(channel -> visit(channel, deadline, poller));
        if (count.isPresent()) {
          return count;
        }
      }
      poller.pause(slice(deadline).remainingNanos());
    } while (!deadline.hasPassed());
    return Optional.empty();
  }

  private Count host(int listener, Owner.Part door, Poller poller, Owner channels) {
    Doorkeeper keeper = new Doorkeeper(job, poller, secret, listener, self);
    channels.push(keeper::drop);
    NavigableMap<Integer, Channel> guests = new TreeMap<>();
    BitSet accounted = new BitSet();
    accounted.set(self);
    known.culprit().ifPresent(accounted::set);
    for (Deadline deadline = job.after(patience);
        accounted.cardinality() < total && !deadline.hasPassed(); ) {
      keeper.listen(
          guests.values(),
          slice(deadline),
          (claim, channel) -> {
            channels.push(channel::close);
            guests.put(claim.rank(), channel);
            accounted.set(claim.rank());
            claim
                .news()
                .map(Failure::culprit)
                .ifPresent(culprit -> culprit.ifPresent(accounted::set));
          });
    }
    // The new job's root may need the port.
    door.close();
    guests.values().removeIf(Channel::hasEnded);
    int[] ranks =
        IntStream.concat(IntStream.of(self), guests.keySet().stream().mapToInt(Integer::intValue))
            .sorted()
            .toArray();
    boolean enough = accounted.cardinality() == total || 2 * ranks.length > total;
    byte[] count = new WireWriter().putInts(ranks).putFlag(enough).toBytes();
    poller.dismiss(guests.values(), new Message.Places(count));
    return Count.read(new WireReader(count));
  }

  private Optional<Count> visit(Channel channel, Deadline deadline, Poller poller) {
    Introduction introduction = new Introduction(job, secret, channel);
    Optional<Message.Challenge> challenge =
        next(channel, deadline.plus(Job.ANSWER_TIME), poller).flatMap(introduction::proven);
    if (challenge.isEmpty()) {
      return Optional.empty();
    }
    introduction.claim(challenge.get(), self, total, Optional.empty(), Optional.of(known));
    return next(
                    channel.allowFrames(Branches.MAX_FRAME),
                    job.after(patience.plus(Job.ANSWER_TIME)),
                    poller)
                .orElse(null)
            instanceof Message.Places places
        ? Optional.of(Count.read(new WireReader(places.roster())))
        : Optional.empty();
  }

  private Optional<Message> next(Channel channel, Deadline deadline, Poller poller) {
    Message message = null;
    while (message == null && !channel.hasEnded() && !deadline.hasPassed()) {
      poller.exchange(List.of(channel), slice(deadline).remainingNanos());
      message = channel.next();
    }
    return Optional.ofNullable(message);
  }

  /** This runs on the caller's thread, and a poll is deaf to interrupts, so each one is short. */
  private Deadline slice(Deadline deadline) {
    try {
      job.platform().tasks().sleep(0);
    } catch (InterruptedException e) {
      Interrupts.restore();
      throw new MusterException(
          Failures.by(
              self,
              Result.INVALID_USAGE,
              STEP,
              "the rank was interrupted",
              "Close the communicator."),
          e);
    }
    return deadline.orSooner(job.after(Job.TICK));
  }

  private int listen(int node, Owner.Part door) {
    if (cluster.isEmpty()) {
      return names().hold(DOOR, door.owner());
    }
    try {
      return Tcp.listen(job.platform(), endpoint(node), door);
    } catch (PlatformException e) {
      if (e.is(Errno.EADDRINUSE)) {
        return Sockets.NONE;
      }
      throw e;
    }
  }

  private Optional<Channel> call(int node, Owner call) {
    if (cluster.isPresent()) {
      return Tcp.call(job.platform(), endpoint(node), call);
    }
    Optional<Channel> channel =
        Optional.of(names().call(DOOR))
            .filter(socket -> socket != Sockets.NONE)
            .map(socket -> new Channel(job.platform(), socket));
    channel.ifPresent(open -> call.push(open::close));
    return channel;
  }

  private Names names() {
    return new Names(
        job.platform(),
        job.settings().socketDirectory(),
        secret.publicName(0),
        Patience.upTo(job.platform().tasks(), patience));
  }

  private Endpoint.Inet endpoint(int node) {
    return new Endpoint.Inet(
        cluster.orElseThrow().roster().address(node), cluster.orElseThrow().root().port());
  }
}
