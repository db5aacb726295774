package dev.muster.harness.sweep;

import dev.muster.Internal;

/**
 * How far a sweep has got.
 *
 * @param stage what it is doing, such as {@code single faults}
 * @param fraction how much of that stage is done, from 0 to 1
 * @param runs the runs so far, in all stages
 * @param failures those that broke a promise
 */
public record Progress(String stage, double fraction, long runs, long failures) {
  /** It may gain components. */
  @Internal
  public Progress {}

  @Override
  public String toString() {
    return "%s: %d%%, %d runs, %d failed".formatted(stage, (int) (100 * fraction), runs, failures);
  }
}
