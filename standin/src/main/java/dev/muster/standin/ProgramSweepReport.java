package dev.muster.standin;

import dev.muster.Internal;
import dev.muster.harness.Breach;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a sweep of a program did and found.
 *
 * @param points the calls at which faults were tried
 * @param runs all runs, the one without a fault included
 * @param failures the runs that had a breach
 * @param hangs those of them that hung
 * @param leaks those of them that left more behind than the run without a fault
 * @param crashes those of them in which a process died of a signal
 * @param findings one for each cause, in the order in which they were met
 * @param skippedKernels as in {@link Execution}, over all runs
 * @param unsupported likewise
 * @param notes likewise
 */
public record ProgramSweepReport(
    long points,
    long runs,
    long failures,
    long hangs,
    long leaks,
    long crashes,
    Duration time,
    List<Finding> findings,
    List<String> skippedKernels,
    List<String> unsupported,
    List<String> notes) {
  /**
   * One cause of failure, as the first run that had it showed it.
   *
   * @param replay a command line that makes that run again
   * @param occurrences how many runs had it
   * @param output the end of what that run wrote
   */
  public record Finding(Breach breach, String replay, long occurrences, String output) {
    private static final int LINES_SHOWN = 5;

    /** It may gain components. */
    @Internal
    public Finding {}

    @Override
    public String toString() {
      List<String> lines = output.lines().filter(line -> !line.isBlank()).toList();
      return breach
          + lines.stream()
              .skip(Math.max(0, lines.size() - LINES_SHOWN))
              .map(line -> "\n  | " + line)
              .collect(Collectors.joining())
          + "\nSeen in "
          + occurrences
          + " of the runs. Repeat with: "
          + replay;
    }
  }

  /** It may gain components. */
  @Internal
  public ProgramSweepReport {}

  /** Whether no run had a breach. */
  public boolean isClean() {
    return failures == 0;
  }

  /**
   * Returns this report if it {@link #isClean}.
   *
   * @throws AssertionError with the findings, if not
   */
  public ProgramSweepReport requireClean() {
    if (!isClean()) {
      throw new AssertionError(toString());
    }
    return this;
  }

  @Override
  public String toString() {
    return "%d runs at %d points: %d failed, of which %d hung, %d crashed and %d leaked"
            .formatted(runs, points, failures, hangs, crashes, leaks)
        + Stream.concat(findings.stream(), notes.stream())
            .map(each -> "\n\n" + each)
            .collect(Collectors.joining());
  }
}
