package dev.muster.harness.process;

import dev.muster.harness.Breach;
import java.util.List;
import java.util.Set;

/**
 * What the world beneath a job, simulated or real, says once a run is over.
 *
 * @param breaches what only it can see: a hang, a touch of freed memory, a leak that no ledger has
 * @param names those paths in the ledgers that still exist
 * @param traceHash on the simulator, a digest of all that happened; else an empty string
 * @param calls how many platform calls the simulator answered, or 0
 */
public record Audit(List<Breach> breaches, Set<String> names, String traceHash, long calls) {
  /** An audit of real processes, whose calls nobody counts. */
  public Audit(List<Breach> breaches, Set<String> names, String traceHash) {
    this(breaches, names, traceHash, 0);
  }

  /** Copies the collections. */
  public Audit {
    breaches = List.copyOf(breaches);
    names = Set.copyOf(names);
  }
}
