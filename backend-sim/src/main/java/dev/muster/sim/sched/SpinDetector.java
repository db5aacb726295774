package dev.muster.sim.sched;

/**
 * Notices a thread that keeps asking the same questions and changing nothing. Such a thread is put
 * to sleep between questions, so that it starves nobody and reaches a far deadline in few calls.
 */
final class SpinDetector {

  private static final long LEAST_NANOS = 10_000;

  private final int freeRounds;
  private final long mostNanos;
  private long anchor;
  private long sinceAnchor;
  private long window;
  private int rounds;
  private long slept;

  /** A thread may ask {@code freeRounds} times before it sleeps, for up to {@code mostNanos}. */
  SpinDetector(int freeRounds, long mostNanos) {
    this.freeRounds = freeRounds;
    this.mostNanos = mostNanos;
  }

  void reset() {
    window = 0;
    sinceAnchor = 0;
    rounds = 0;
    slept = 0;
  }

  /** Notes a question, and returns how long to sleep first. Finds cycles by Brent's method. */
  long ask(long question) {
    if (window > 0 && question == anchor) {
      sinceAnchor = 0;
      if (++rounds > freeRounds) {
        long nanos = Math.clamp(slept / 16, LEAST_NANOS, mostNanos);
        slept += nanos;
        return nanos;
      }
    } else if (++sinceAnchor > window) {
      anchor = question;
      sinceAnchor = 0;
      window = 2 * window + 1;
    }
    return 0;
  }
}
