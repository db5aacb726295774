package dev.muster.core.control;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.Failures;
import dev.muster.platform.Words;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Counts, on the board, the calls in which each rank has sent to or received from each other. These
 * are not collective, so only the counts tell that a rank has left without one, or is late for one.
 */
public final class Pairings {
  private final Job job;
  private volatile List<Integer> leavers = List.of();
  private volatile OptionalInt awaited = OptionalInt.empty();

  Pairings(Job job) {
    this.job = job;
  }

  /** Begins a call with these ranks. */
  public void begin(int[] peers) {
    for (int peer : peers) {
      Words words = job.platform().words();
      long count = count(job.rank(), peer);
      words.store(count, words.load(count) + 1);
    }
    for (int i = 0; peers.length > 0 && i < leavers.size(); i++) {
      check(leavers.get(i));
      job.throwIfFailed();
    }
  }

  /** Whether a rank has begun a call with a peer that the peer has not. */
  public boolean isAhead(int rank, int peer) {
    Words words = job.platform().words();
    long calls = words.load(count(rank, peer));
    return calls > 0 && calls > words.load(count(peer, rank));
  }

  /** Whether a rank of the node waits for this one. Any thread may ask, at any time. */
  public boolean isAwaited() {
    return job.guarded(
        () -> job.isWired() && IntStream.range(0, job.size()).anyMatch(this::waitsForThisRank));
  }

  /** Says, for a roll call, for whom this rank is waiting in a call on its node. */
  public void await(int peer) {
    job.platform()
        .words()
        .store(job.board().address() + job.board().awaited(job.rank()), peer + 1L);
    awaited = OptionalInt.of(peer);
  }

  public void stopAwaiting() {
    awaited = OptionalInt.empty();
    job.platform().words().store(job.board().address() + job.board().awaited(job.rank()), 0);
  }

  OptionalInt awaited() {
    return awaited;
  }

  public boolean hasLeft(int peer) {
    return leavers.contains(peer);
  }

  /** Fails the job over a peer that has left this rank waiting for good. */
  public MusterException leftTooSoon(int peer) {
    int culprit = job.members().rankOf(peer);
    job.fail(
        Failures.by(
            culprit,
            Result.REMOTE_ERROR,
            job.step(),
            "rank " + culprit + " closed its communicator without the call that this one waits for",
            "Close only after the last barrier, signal or release."));
    return job.exception();
  }

  void noteLeaving(int peer) {
    List<Integer> all = new ArrayList<>(leavers);
    all.add(peer);
    leavers = all;
    check(peer);
  }

  /** The rank at the end of the chain of those that this one waits for, if it waits for any. */
  OptionalInt laggard() {
    BitSet seen = new BitSet();
    int rank = job.rank();
    while (!seen.get(rank)) {
      seen.set(rank);
      int waiter = rank;
      int named = namedBy(rank);
      rank =
          named >= 0
              ? named
              : IntStream.range(0, job.size())
                  .filter(peer -> isAhead(waiter, peer))
                  .findFirst()
                  .orElse(rank);
    }
    return seen.cardinality() == 1 ? OptionalInt.empty() : OptionalInt.of(rank);
  }

  private boolean waitsForThisRank(int rank) {
    int self = job.rank();
    return rank != self && (namedBy(rank) == self || isAhead(rank, self));
  }

  /** The rank that another has given to {@link #await}, or -1. */
  private int namedBy(int rank) {
    return (int) job.platform().words().load(job.board().address() + job.board().awaited(rank)) - 1;
  }

  private void check(int leaver) {
    if (isAhead(job.rank(), leaver)) {
      int culprit = job.members().rankOf(leaver);
      job.fail(
          Failures.by(
              culprit,
              Result.REMOTE_ERROR,
              job.step(),
              "rank " + culprit + " closed its communicator without the matching send or receive",
              "Close only after the last transfer."));
    }
  }

  private long count(int rank, int peer) {
    return job.board().address() + job.board().transfers(rank, peer);
  }
}
