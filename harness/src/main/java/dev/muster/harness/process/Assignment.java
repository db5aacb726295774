package dev.muster.harness.process;

import dev.muster.Options;
import dev.muster.UniqueId;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/**
 * One process's part in a job.
 *
 * @param id the job's id
 * @param ranks the number of ranks in the whole job
 * @param options the ranks of this process, each with its options
 */
public record Assignment(UniqueId id, int ranks, Map<Integer, Options> options) {
  /** Copies the map, in the order of ranks. */
  public Assignment {
    if (options.isEmpty()) {
      throw new IllegalArgumentException("a process needs at least one rank");
    }
    options = Collections.unmodifiableMap(new TreeMap<>(options));
  }
}
