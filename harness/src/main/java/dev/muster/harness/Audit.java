package dev.muster.harness;

import java.util.List;
import java.util.Set;

/**
 * What the world beneath a job, simulated or real, says once a run is over.
 *
 * @param breaches what only it can see: a hang, a touch of freed memory, a leak that no ledger has
 * @param names those paths in the ledgers that still exist
 * @param traceHash on the simulator, a digest of all that happened; else an empty string
 */
public record Audit(List<Breach> breaches, Set<String> names, String traceHash) {
  /** Copies the collections. */
  public Audit {
    breaches = List.copyOf(breaches);
    names = Set.copyOf(names);
  }
}
