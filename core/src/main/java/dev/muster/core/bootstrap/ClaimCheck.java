package dev.muster.core.bootstrap;

import dev.muster.Failure;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;

/**
 * The checks that a claim must pass, in a node and at the root alike.
 *
 * @param rank the server's, among {@code size}
 */
record ClaimCheck(JoinContext context, Poller poller, int rank, int size) {
  /**
   * Sends away a caller of another generation, and says whether it did.
   *
   * @param superseded gets this job's failure if the caller's generation is the later one
   */
  boolean turnsAway(Message.Claim claim, Channel channel, Consumer<Failure> superseded) {
    int generation = context.settings().generation();
    if (claim.generation() < generation) {
      poller.dismiss(
          List.of(channel),
          new Message.Failed(Origin.of(JoinFailures.stale(claim.generation())), false));
    } else if (claim.generation() > generation) {
      superseded.accept(JoinFailures.stale(generation));
      poller.dismiss(List.of(channel), new Message.TryAgain());
    }
    return claim.generation() != generation;
  }

  /** Fails the job if the claim brings a failure, conflicts with it, or is for no vacant rank. */
  void check(Message.Claim claim, IntPredicate isVacant) {
    claim
        .news()
        .or(() -> JoinFailures.conflict(rank, size, claim))
        .ifPresent(context.failure()::fail);
    if (!(isInRange(claim) && isVacant.test(claim.rank()))) {
      context.failure().fail(JoinFailures.duplicate(claim.rank()));
    }
  }

  boolean isInRange(Message.Claim claim) {
    return claim.rank() >= 0 && claim.rank() < size;
  }
}
