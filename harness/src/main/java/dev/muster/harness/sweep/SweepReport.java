package dev.muster.harness.sweep;

import dev.muster.Internal;
import dev.muster.harness.Excuse;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What a sweep did and found. On the simulator all but the time is the same on any machine.
 *
 * @param points the places at which faults were tried
 * @param runs the runs that were judged, not counting those for shrinking
 * @param failures the runs that broke a promise
 * @param hangs those of them that hung
 * @param leaks those of them that leaked
 * @param time how long it took by the wall clock
 * @param findings the distinct failures in the order they were met, up to {@link #MAX_FINDINGS}
 * @param excuses in how many runs the judge accepted each excuse
 */
public record SweepReport(
    long points,
    long runs,
    long failures,
    long hangs,
    long leaks,
    Duration time,
    List<Finding> findings,
    Map<Excuse, Long> excuses) {
  /** The most failures that are shrunk and listed. */
  public static final int MAX_FINDINGS = 20;

  /** Copies the list. */
  @Internal
  public SweepReport {
    findings = List.copyOf(findings);
    excuses = Collections.unmodifiableMap(new TreeMap<>(excuses));
  }

  /** Whether every run kept every promise. */
  public boolean isClean() {
    return failures == 0;
  }

  /**
   * Returns this report if it {@link #isClean}.
   *
   * @throws AssertionError with the findings, if not
   */
  public SweepReport requireClean() {
    if (!isClean()) {
      throw new AssertionError(toString());
    }
    return this;
  }

  @Override
  public String toString() {
    return "%d runs at %d points: %d failed, of which %d hung and %d leaked"
            .formatted(runs, points, failures, hangs, leaks)
        + findings.stream().map(finding -> "\n\n" + finding).collect(Collectors.joining());
  }
}
