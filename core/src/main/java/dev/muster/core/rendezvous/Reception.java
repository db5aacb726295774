package dev.muster.core.rendezvous;

import dev.muster.Failure;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;

/**
 * The checks that a claim must pass, at a node's door and at the root alike.
 *
 * @param rank that of the one who receives, among {@code size}
 */
public record Reception(Job job, Poller poller, int rank, int size) {
  /**
   * Sends away a caller of another generation, and says whether it did.
   *
   * @param superseded gets this job's failure if the caller's generation is the later one
   */
  public boolean turnsAway(Message.Claim claim, Channel channel, Consumer<Failure> superseded) {
    int generation = job.settings().generation();
    if (claim.generation() < generation) {
      poller.dismiss(
          List.of(channel), new Message.Failed(Refusals.stale(claim.generation()), false));
    } else if (claim.generation() > generation) {
      superseded.accept(Refusals.stale(generation));
      poller.dismiss(List.of(channel), new Message.TryAgain());
    }
    return claim.generation() != generation;
  }

  /** Fails the job if the claim brings a failure, conflicts with it, or is for no vacant rank. */
  public void check(Message.Claim claim, IntPredicate isVacant) {
    claim.news().or(() -> Refusals.conflict(rank, size, claim)).ifPresent(job::fail);
    if (!(isInRange(claim) && isVacant.test(claim.rank()))) {
      job.fail(Refusals.duplicate(claim.rank()));
    }
  }

  public boolean isInRange(Message.Claim claim) {
    return claim.rank() >= 0 && claim.rank() < size;
  }
}
