package dev.muster.harness;

import dev.muster.MusterException;
import dev.muster.harness.support.Causes;

/**
 * What each rank of a job does. It may run many times, and several runs at once. You may implement
 * it.
 */
@FunctionalInterface
public interface RankCode {
  /**
   * Runs one rank. An exception is a failure, which is fine under a fault. An {@link
   * AssertionError} never is.
   */
  void run(Rank rank) throws Exception;

  /**
   * This code, run again in the next generation each time that it throws a {@link MusterException}
   * or an exception caused by one, up to so often.
   *
   * @throws IllegalArgumentException if {@code times} is negative
   */
  default RankCode rejoining(int times) {
    if (times < 0) {
      throw new IllegalArgumentException("a rank rejoins 0 or more times, not " + times);
    }
    return rank -> {
      for (int left = times; left > 0; left--) {
        try {
          run(rank);
          return;
        } catch (Exception e) {
          if (Causes.failureBehind(e).isEmpty() || Thread.currentThread().isInterrupted()) {
            throw e;
          }
          rank.nextGeneration();
        }
      }
      run(rank);
    };
  }
}
