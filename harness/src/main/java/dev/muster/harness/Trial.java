package dev.muster.harness;

import dev.muster.Internal;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import java.util.List;

/**
 * What differs between two runs of one job.
 *
 * @param seed picks the schedule, where the backend has one to pick
 * @param faults what goes wrong
 * @param detail how much is recorded
 */
public record Trial(long seed, List<Fault> faults, @Internal Detail detail) {
  /** Copies the list. */
  @Internal
  public Trial {
    faults = List.copyOf(faults);
  }

  /** A trial that records everything. */
  public static Trial of(long seed, List<Fault> faults) {
    return new Trial(seed, faults, Detail.STACKS);
  }

  /**
   * Checks that each fault's rank exists.
   *
   * @throws IllegalArgumentException if one does not
   */
  @Internal
  public void requireRanksBelow(int ranks) {
    for (Fault fault : faults) {
      if (fault.rank() >= ranks) {
        throw new IllegalArgumentException(
            "bad fault '" + fault + "': the job's ranks are from 0 to " + (ranks - 1));
      }
    }
  }
}
