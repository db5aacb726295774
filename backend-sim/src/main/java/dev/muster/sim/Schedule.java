package dev.muster.sim;

import dev.muster.Internal;

/** How a simulation picks, from its seed, what runs next. */
public sealed interface Schedule {
  /** Every thread and stream that can run is equally likely at every step. */
  record Uniform() implements Schedule {
    /** It may gain components. */
    @Internal
    public Uniform {}
  }

  /**
   * Probabilistic concurrency testing: whatever has the highest of a set of random priorities runs,
   * and at {@code depth - 1} random steps the one that is running drops to the lowest.
   *
   * @param depth how many orderings a bug may need; 1 to 1,000
   * @param steps about how long a run is, such as a clean run's {@link Report#calls}
   */
  record Pct(int depth, long steps) implements Schedule {
    /** Checks the ranges. */
    @Internal
    public Pct {
      if (depth < 1 || depth > 1000 || steps < 1) {
        throw new IllegalArgumentException(
            "PCT needs a depth of 1 to 1000 and at least 1 step, not " + depth + " and " + steps);
      }
    }
  }

  /** The default. */
  static Schedule uniform() {
    return new Uniform();
  }

  /** PCT for a run of about 2,000 steps. */
  static Schedule pct(int depth) {
    return new Pct(depth, 2000);
  }

  /** PCT for a run of about this many steps. */
  static Schedule pct(int depth, long steps) {
    return new Pct(depth, steps);
  }
}
