package dev.muster.core.cluster;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.RollCall;
import dev.muster.core.support.Failures;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Finds the rank of another node that has not made its side of a transfer. Transfers are not
 * numbered as collectives are, so each pair counts its own. A rank that waits asks its partners,
 * through the tree, whether they have come as far.
 */
public final class Partners {
  /** Questions and answers stop once a partner catches up, so each counts for this many beats. */
  private static final int FRESH_BEATS = 2;

  private final Job job;

  // The job's guard protects these.
  private final Map<Integer, Long> begun = new HashMap<>();
  private Set<Integer> awaited = Set.of();
  private OptionalInt laggard = OptionalInt.empty();

  // Only the tree's task uses these.
  private long beats;
  private long laggardUntil;
  private long behindUntil;

  Partners(Job job) {
    this.job = job;
  }

  /** Runs one transfer with these ranks. */
  public void during(Set<Integer> peers, Runnable transfer) {
    job.announce(
        () -> {
          peers.forEach(peer -> begun.merge(peer, 1L, Long::sum));
          awaited = peers;
        });
    try {
      transfer.run();
    } finally {
      job.announce(
          () -> {
            awaited = Set.of();
            laggard = OptionalInt.empty();
          });
    }
  }

  /** Begins a heartbeat's round of questions. */
  List<Message.Enquiry> enquire() {
    beats++;
    int self = job.members().self();
    return job.guarded(
        () ->
            awaited.stream()
                .map(peer -> new Message.Enquiry(self, peer, begunWith(peer)))
                .toList());
  }

  /** A rank that is itself waiting says nothing, since the fault is another's. */
  Optional<Message.Behind> answer(Message.Enquiry enquiry, boolean closed) {
    boolean behind = job.guarded(() -> finishedWith(enquiry.from()) < enquiry.transfer());
    behindUntil = behind ? beats + FRESH_BEATS : behindUntil;
    return behind && (closed || !job.activity().presence().waiting())
        ? Optional.of(new Message.Behind(enquiry.to(), enquiry.from(), enquiry.transfer(), closed))
        : Optional.empty();
  }

  /** Whether a partner, in this node or another, waits for this rank. */
  boolean isAwaited() {
    return beats < behindUntil || job.pairings().isAwaited();
  }

  void note(Message.Behind answer) {
    int peer = answer.from();
    boolean current =
        job.guarded(
            () -> {
              boolean same = awaited.contains(peer) && begunWith(peer) == answer.transfer();
              laggard = same ? OptionalInt.of(peer) : laggard;
              return same;
            });
    laggardUntil = current ? beats + FRESH_BEATS : laggardUntil;
    if (current && answer.closed()) {
      job.fail(
          Failures.by(
              peer,
              Result.REMOTE_ERROR,
              job.step(),
              "rank " + peer + " closed its communicator without making its side of this transfer",
              "Match every send with a receive before closing."));
    }
  }

  /** The time-out that a partner has caused, if one has. */
  Optional<Failure> verdict() {
    BitSet late = new BitSet();
    job.guarded(() -> laggard).ifPresent(late::set);
    return late.isEmpty() || beats >= laggardUntil
        ? Optional.empty()
        : Optional.of(RollCall.behind(job, late, new Message.Present(0, false)));
  }

  private long finishedWith(int peer) {
    return begunWith(peer) - (awaited.contains(peer) ? 1 : 0);
  }

  private long begunWith(int peer) {
    return begun.getOrDefault(peer, 0L);
  }
}
