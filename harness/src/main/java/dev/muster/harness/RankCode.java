package dev.muster.harness;

import dev.muster.MusterException;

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

  /** This code, run again in the next generation each time that Muster fails, up to so often. */
  default RankCode rejoining(int times) {
    return rank -> {
      for (int left = times; left > 0; left--) {
        try {
          run(rank);
          return;
        } catch (MusterException e) {
          if (Thread.currentThread().isInterrupted()) {
            throw e;
          }
          rank.nextGeneration();
        }
      }
      run(rank);
    };
  }
}
