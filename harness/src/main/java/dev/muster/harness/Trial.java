package dev.muster.harness;

import dev.muster.Internal;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import java.util.List;
import java.util.function.IntPredicate;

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

  /**
   * Checks that each fault can happen to a job.
   *
   * @param simulatedHosts how many hosts its ranks are on; 1 if they are real
   * @param onSimulatedGpu whether a rank is
   * @throws IllegalArgumentException if one cannot
   */
  @Internal
  public void requirePossible(int ranks, int simulatedHosts, IntPredicate onSimulatedGpu) {
    requireRanksBelow(ranks);
    for (Fault fault : faults) {
      if (fault.effect() instanceof Effect.LoseGpu && !onSimulatedGpu.test(fault.rank())) {
        throw new IllegalArgumentException(
            "bad fault '" + fault + "': only a rank on a simulated GPU can lose it");
      } else if (fault.effect() instanceof Effect.Outage && simulatedHosts < 2) {
        throw new IllegalArgumentException(
            "bad fault '"
                + fault
                + "': it needs ranks on several simulated hosts; give --nodes 2 or more, or use"
                + " Layout.onHosts");
      }
    }
  }
}
