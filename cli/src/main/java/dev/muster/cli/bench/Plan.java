package dev.muster.cli.bench;

import dev.muster.cli.job.Job;
import java.time.Duration;
import java.util.List;

/**
 * What to measure.
 *
 * @param sizes of the all-reduces, in bytes
 * @param rounds how many bring-ups follow the first
 * @param calls the all-reduces in a batch, where that many are quick enough
 * @param warmUp the longest that the compiler gets to settle before all-reduces are timed
 */
record Plan(Job job, List<Long> sizes, int rounds, int calls, Duration warmUp) {
  int ranks() {
    return job.ranks();
  }
}
