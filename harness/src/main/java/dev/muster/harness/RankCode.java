package dev.muster.harness;


/** What each rank of a job does. It may run many times, and several runs at once. */
@FunctionalInterface
public interface RankCode {
  /**
   * Runs one rank. An exception is a failure, which is fine under a fault. An {@link
   * AssertionError} never is.
   */
  void run(Rank rank) throws Exception;
}
