package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A NUMA node. Numbers may have gaps, and a node may have no CPUs.
 *
 * @param id Linux's number for it
 * @param cpus its CPUs, ascending
 */
public record NumaNode(int id, List<Integer> cpus) {
  /** One more than the highest CPU number. */
  public static final int MAX_CPUS = 8192;

  /** The highest number of a node. */
  public static final int MAX_ID = 1023;

  /** Checks and sorts. */
  @Internal
  public NumaNode {
    Require.within("a NUMA node's number", id, 0, MAX_ID);
    cpus = cpus.stream().distinct().sorted().toList();
    cpus.forEach(cpu -> Require.within("a CPU's number", cpu, 0, MAX_CPUS - 1));
  }

  /** A node with {@code count} consecutive CPUs. */
  public static NumaNode of(int id, int firstCpu, int count) {
    return new NumaNode(id, IntStream.range(firstCpu, firstCpu + count).boxed().toList());
  }

  /** A node with these CPUs, of which there may be none. */
  public static NumaNode of(int id, List<Integer> cpus) {
    return new NumaNode(id, cpus);
  }
}
