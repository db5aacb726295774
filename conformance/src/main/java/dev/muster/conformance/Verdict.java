package dev.muster.conformance;

import java.time.Duration;
import java.util.Locale;

/**
 * How one rule fared.
 *
 * @param id the rule's number
 * @param title what it says, in a few words
 * @param tries the generated cases that were run, not counting those for shrinking
 * @param reason why it was skipped, or its smallest counterexample; else an empty string
 */
public record Verdict(
    String id, String title, Status status, int tries, String reason, Duration time) {
  /** A rule that does not apply is never counted as passed. */
  public enum Status {
    PASSED,
    FAILED,
    SKIPPED;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
