package dev.muster.cli.bench;

import dev.muster.cli.console.BackendKind;
import dev.muster.cli.job.JobSpec;
import java.time.Duration;
import java.util.List;

/**
 * What to measure.
 *
 * @param overview whether no operation was named, so that bring-up is timed too
 * @param workloads each is timed in each kind of memory
 * @param calls the calls in a batch, where that many are quick enough
 * @param time about how long one workload is timed for
 * @param warmUp how long the compiler gets to settle, for each kind of memory
 */
record BenchPlan(
    JobSpec job,
    boolean overview,
    List<MemoryKind> memories,
    List<Workload> workloads,
    int calls,
    Duration time,
    Duration warmUp) {
  int ranks() {
    return job.ranks();
  }

  /** Whether the times are those of the simulator's model of the links. */
  boolean isModelled() {
    return job.backend() == BackendKind.SIM && job.onGpus() && !overview;
  }

  long largestBytes() {
    return workloads.stream().mapToLong(Workload::bytes).max().orElseThrow();
  }

  Figure figure(Workload workload, MemoryKind memory, double micros) {
    String name = workload.op() + (overview && memory == MemoryKind.ORDINARY ? "Foreign" : "");
    return new Figure(
        name,
        ranks(),
        workload.bytes(),
        micros,
        isModelled() ? "modelled us" : "us",
        workload.type().toString(),
        memory.toString());
  }
}
