package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Phrases;
import java.util.BitSet;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;

/**
 * Finds who holds a job up: a rank that does not answer, or else the one that is furthest behind.
 */
public final class RollCall {
  private static final String REMEDY =
      "Look at what that rank is doing (jstack shows it), or raise the time-out (MUSTER_TIMEOUT).";

  private final Job job;
  private final Deadline deadline;
  private final BitSet silent;
  private final Map<Integer, Message.Present> answers = new TreeMap<>();

  RollCall(Job job, BitSet asked) {
    this.job = job;
    this.deadline = job.after(Job.ANSWER_TIME);
    this.silent = asked;
    answers.put(job.rank(), job.activity().presence());
  }

  /** The time-out that the silence of a rank of this node causes. */
  public static Failure silent(Job job, int index) {
    return silentRank(job, job.members().rankOf(index));
  }

  /** The time-out that any rank's silence causes. */
  public static Failure silentRank(Job job, int rank) {
    return Failures.by(
        rank,
        Result.TIMEOUT,
        job.step(),
        "rank " + rank + " has stopped answering" + waited(job),
        REMEDY);
  }

  void answer(int rank, Message.Present present) {
    silent.clear(rank);
    answers.put(rank, present);
  }

  long remainingNanos() {
    return silent.isEmpty() ? 0 : deadline.remainingNanos();
  }

  Failure verdict(int hostRank) {
    if (!silent.isEmpty()) {
      // Guests that the host has not finished with cannot answer either.
      return silent(job, silent.get(hostRank) ? hostRank : silent.nextSetBit(0));
    }
    OptionalInt laggard = job.pairings().laggard();
    Message.Present partner = laggard.isPresent() ? answers.get(laggard.getAsInt()) : null;
    if (partner != null && !partner.waiting()) {
      BitSet late = new BitSet();
      late.set(job.members().rankOf(laggard.getAsInt()));
      return behind(job, late, partner);
    }
    Message.Present last = Collections.min(answers.values(), Message.Present.FURTHEST_BEHIND);
    OptionalInt awaited = job.pairings().awaited();
    if (awaited.isPresent() && (partner == null || last.waiting())) {
      int culprit = job.members().rankOf(laggard.orElse(awaited.getAsInt()));
      return Failures.by(
          culprit,
          Result.TIMEOUT,
          job.step(),
          "rank "
              + culprit
              + " has left, or is itself waiting, and so does not make the call that is awaited"
              + waited(job),
          "Look for ranks that wait for each other, or for a missing signal or release.");
    }
    BitSet late = new BitSet();
    answers.forEach((index, present) -> late.set(index, present.equals(last)));
    return behind(job, job.members().ranksOf(late), last);
  }

  /** The time-out that the ranks furthest behind cause, unless they too are waiting. */
  public static Failure behind(Job job, BitSet late, Message.Present last) {
    if (last.waiting()) {
      return new Failure(
          Result.TIMEOUT,
          OptionalInt.empty(),
          job.step(),
          "every rank is here, but "
              + (job.members().spansNodes() ? "the network or " : "")
              + "a GPU has not finished"
              + waited(job),
          Optional.empty(),
          "Look for earlier work that holds up a stream, or raise the time-out (MUSTER_TIMEOUT).");
    }

    return Failures.by(
        late.nextSetBit(0),
        Result.TIMEOUT,
        job.step(),
        Phrases.ranks(late) + " did not get that far" + waited(job),
        REMEDY);
  }

  private static String waited(Job job) {
    return " (waited " + Phrases.of(job.settings().timeout()) + ")";
  }
}
