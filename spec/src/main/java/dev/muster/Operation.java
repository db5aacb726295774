package dev.muster;

import java.time.Duration;
import java.util.Optional;

/**
 * One of a rank's last calls. Its times count from the start of the join, and are good to 25 ms.
 *
 * @param number from 1, for the join
 * @param description such as {@code all-reduce of 1024 FLOAT32 by SUM}
 * @param bytes the size of its larger operand
 * @param ended nothing while the call, or its work on the GPU, is not finished
 */
public record Operation(
    long number, String description, long bytes, Duration began, Optional<Duration> ended) {
  /** It may gain components. */
  @Internal
  public Operation {}

  @Override
  public String toString() {
    return "#"
        + number
        + " "
        + description
        + ", begun at "
        + began.toMillis()
        + " ms, "
        + ended.map(time -> "ended at " + time.toMillis() + " ms").orElse("not finished");
  }
}
