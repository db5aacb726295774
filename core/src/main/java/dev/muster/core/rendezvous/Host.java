package dev.muster.core.rendezvous;

import dev.muster.Failure;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.rendezvous.Rendezvous.Outcome;
import dev.muster.core.rendezvous.Rendezvous.Unwired;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** The rank at the door: it checks each claim, and waits until all have come or have been told. */
final class Host {
  /** Most jobs are complete by then, and spared the look for a later generation. */
  private static final Duration DOUBT = Duration.ofMillis(200);

  private final Rendezvous rendezvous;
  private final Job job;

  private final Owner.Part door;
  private final Owner sockets;
  private final Owner memory;
  private final Doorkeeper keeper;
  private final NavigableMap<Integer, Channel> guests = new TreeMap<>();
  private final BitSet expected = new BitSet();

  private boolean leaving;

  Host(Rendezvous rendezvous, int listener, Owner.Part door, Owner sockets, Owner memory) {
    this.rendezvous = rendezvous;
    this.job = rendezvous.job;

    this.door = door;
    this.sockets = sockets;
    this.memory = memory;
    this.keeper = new Doorkeeper(job, rendezvous.poller, rendezvous.secret, listener, job.rank());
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

      door.close();
      keeper.drop();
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
        job.origin().orElseThrow().culprit().stream()
            .map(job.members()::indexOf)
            .filter(index -> index >= 0)
            .forEach(expected::clear);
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
    keeper.listen(guests.values(), until, this::admit);
    guests.forEach(this::hearGuest);
  }

  private void admit(Message.Claim claim, Channel channel) {
    Reception reception = new Reception(job, rendezvous.poller, job.rank(), job.size());
    if (reception.turnsAway(claim, channel, this::leaveWith)) {
      return;
    }
    reception.check(claim, expected::get);
    // A rank's second claimant does not speak for the first.
    if (reception.isInRange(claim)
        && !claim.news().equals(Optional.of(Refusals.duplicate(claim.rank())))) {
      expected.clear(claim.rank());
    }
    if (job.hasFailed()) {
      rendezvous.poller.dismiss(
          List.of(channel), new Message.Failed(job.origin().orElseThrow(), leavesEarly()));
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
    if (leavesEarly()) {
      // Trying again, they would wait for this rank in vain.
      keeper.drop();
    } else {
      keeper.turnAway();
    }
  }

  private void dismissGuests(boolean passOn) {
    rendezvous.poller.dismiss(
        guests.values(), new Message.Failed(job.origin().orElseThrow(), passOn));
    guests.clear();
  }
}
