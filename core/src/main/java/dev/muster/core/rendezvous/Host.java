package dev.muster.core.rendezvous;

import dev.muster.Backend;
import dev.muster.Failure;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.rendezvous.Rendezvous.Outcome;
import dev.muster.core.rendezvous.Rendezvous.Unwired;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Sockets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The rank at the door: it checks each claim, and waits until all have come or have been told. */
final class Host {
  /** Beyond this many unproven connections, the oldest is dropped. */
  private static final int MAX_VISITORS = 2 * Backend.MAX_RANKS;

  /** Most jobs are complete by then, and spared the look for a later generation. */
  private static final Duration DOUBT = Duration.ofMillis(200);

  private final Rendezvous rendezvous;
  private final Job job;
  private final int listener;
  private final Owner.Part door;
  private final Owner sockets;
  private final Owner memory;
  private final byte[] nonce;
  private final Deque<Visitor> visitors = new ArrayDeque<>();
  private final NavigableMap<Integer, Channel> guests = new TreeMap<>();
  private final BitSet expected = new BitSet();
  private long greeted;
  private boolean leaving;

  private static final class Visitor {
    final Channel channel;
    byte @Nullable [] challenge;

    Visitor(Channel channel) {
      this.channel = channel;
    }
  }

  Host(Rendezvous rendezvous, int listener, Owner.Part door, Owner sockets, Owner memory) {
    this.rendezvous = rendezvous;
    this.job = rendezvous.job;
    this.listener = listener;
    this.door = door;
    this.sockets = sockets;
    this.memory = memory;
    this.nonce = job.platform().self().random(Rendezvous.NONCE_BYTES);
    expected.set(0, job.size());
    expected.set(job.rank(), rendezvous.isDuplicate());
  }

  Outcome receive() {
    try {
      gather();
      shutDoor();
      if (!job.hasFailed()) {
        return new Rendezvous.Wired(
            new Wirer(job, rendezvous.poller, guests, rendezvous.deadline()).wire(sockets, memory));
      }
      dismissGuests(leavesEarly());
      return Unwired.OVER;
    } catch (RuntimeException e) {
      var _ = job.fail(e);
      // Visitors that know who the host is blame it when it goes without a word.
      door.close();
      visitors.forEach(visitor -> visitor.channel.close());
      if (guests.isEmpty()) {
        throw e;
      }
      dismissGuests(!expected.isEmpty());
      return Unwired.OVER;
    }
  }

  private void gather() {
    Deadline doubt = job.after(DOUBT);
    while (!expected.isEmpty() && !leaving && !job.isCancelled()) {
      if (job.hasFailed()) {
        dismissGuests(leavesEarly());
        job.origin().orElseThrow().culprit().ifPresent(expected::clear);
        if (expected.isEmpty()) {
          return;
        }
      }
      Deadline deadline = rendezvous.deadline();
      listen(doubt != null ? deadline.orSooner(doubt) : deadline);
      if (doubt != null && doubt.hasPassed()) {
        doubt = null;
        if (rendezvous.isSuperseded()) {
          leaveWith(Refusals.stale(job.settings().generation()));
        }
      }
      if (deadline.hasPassed()) {
        expire();
      }
    }
  }

  private void listen(Deadline until) {
    List<Channel> channels = new ArrayList<>(guests.values());
    visitors.forEach(visitor -> channels.add(visitor.channel));
    if (rendezvous.poller.exchange(channels, listener, until.remainingNanos())) {
      accept();
    }
    List.copyOf(visitors).forEach(this::hearVisitor);
    guests.forEach(this::hearGuest);
  }

  private void accept() {
    int socket = Retry.get(() -> job.platform().sockets().accept(listener));
    if (socket != Sockets.NONE) {
      visitors.add(new Visitor(new Channel(job.platform(), socket)));
    }
    if (visitors.size() > MAX_VISITORS) {
      visitors.remove().channel.close();
    }
  }

  private void hearVisitor(Visitor visitor) {
    Message message = visitor.channel.next();
    if (message instanceof Message.Hello hello && visitor.challenge == null) {
      visitor.challenge = new WireWriter().putBytes(nonce).putLong(greeted++).toBytes();
      visitor.channel.send(
          new Message.Challenge(
              rendezvous.secret.sign("host", hello.nonce()), visitor.challenge, job.rank()));
    } else if (message instanceof Message.Claim claim
        && visitor.challenge != null
        && rendezvous.secret.verify("guest", visitor.challenge, claim.proof())) {
      visitors.remove(visitor);
      admit(claim, visitor.channel.trust());
    } else if (message != null || visitor.channel.hasEnded()) {
      visitors.remove(visitor);
      visitor.channel.close();
    }
  }

  private void admit(Message.Claim claim, Channel channel) {
    int generation = job.settings().generation();
    if (claim.generation() < generation) {
      dismiss(List.of(channel), new Message.Failed(Refusals.stale(claim.generation()), false));
      return;
    } else if (claim.generation() > generation) {
      leaveWith(Refusals.stale(generation));
      dismiss(List.of(channel), new Message.TryAgain());
      return;
    }
    claim.news().or(() -> Refusals.conflict(job, claim)).ifPresent(job::fail);
    boolean known = claim.rank() >= 0 && claim.rank() < job.size();
    if (!job.hasFailed() && !(known && expected.get(claim.rank()))) {
      job.fail(Refusals.duplicate(claim.rank()));
    }
    // A rank's second claimant does not speak for the first.
    if (known && !claim.news().equals(Optional.of(Refusals.duplicate(claim.rank())))) {
      expected.clear(claim.rank());
    }
    if (job.hasFailed()) {
      dismiss(List.of(channel), new Message.Failed(job.origin().orElseThrow(), leavesEarly()));
    } else {
      guests.put(claim.rank(), channel);
    }
  }

  private void hearGuest(int rank, Channel channel) {
    for (Message message = channel.next(); message != null; message = channel.next()) {
      if (message instanceof Message.Failed failed) {
        job.fail(failed.failure());
      } else if (message instanceof Message.Expired) {
        expire();
      }
    }
    if (channel.hasEnded()) {
      job.fail(Failures.death(job.members().rankOf(rank), Rendezvous.STEP));
    }
  }

  private void expire() {
    if (!expected.isEmpty()) {
      leaveWith(Refusals.missing(job.members().ranksOf(expected), job.settings().timeout()));
    }
  }

  private void leaveWith(Failure failure) {
    job.fail(failure);
    leaving = true;
  }

  /** A cancelled host does not stay to tell latecomers, so its guests must. */
  private boolean leavesEarly() {
    return job.isCancelled() && !expected.isEmpty();
  }

  private void shutDoor() {
    door.close();
    List<Channel> unproven = visitors.stream().map(visitor -> visitor.channel).toList();
    if (leavesEarly()) {
      // Those who know who the host is then blame it, where trying again would wait for it in vain.
      unproven.forEach(Channel::close);
    } else {
      dismiss(unproven, new Message.TryAgain());
    }
    visitors.clear();
  }

  private void dismissGuests(boolean passOn) {
    dismiss(guests.values(), new Message.Failed(job.origin().orElseThrow(), passOn));
    guests.clear();
  }

  private void dismiss(Collection<Channel> channels, Message lastWords) {
    channels.forEach(channel -> channel.trySend(lastWords));
    rendezvous.poller.flush(channels, job.after(Job.ANSWER_TIME));
    channels.forEach(Channel::close);
  }
}
