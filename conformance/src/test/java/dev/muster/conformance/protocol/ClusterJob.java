package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;

import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.conformance.protocol.SimulatedJob.Script;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.machine.Machine;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Ranks on several simulated hosts, a process each, with rank 0 on host 0. */
final class ClusterJob {
  static final Options ROOTED = OPTIONS.root("node0:29400");

  final SimulatedJob job;
  private final int[] onHost;

  ClusterJob(int hosts, long seed) {
    job = new SimulatedJob(Machine.preset("dgx-a100").withHosts(hosts), seed);
    onHost = new int[hosts];
  }

  SimulatedProcess process(int host, Script script) {
    int index = job.simulation.processes().size();
    SimulatedProcess process = job.simulation.newProcess(index, "process " + index, Map.of(), host);
    job.thread(process, script);
    return process;
  }

  /** One rank for each entry of {@code hosts}. The GPUs of a host are taken from the last. */
  ClusterJob ranks(List<Integer> hosts, IntPredicate onCpu, RankScript script) {
    for (int rank = 0; rank < hosts.size(); rank++) {
      int device = 7 - onHost[hosts.get(rank)]++ % 8;
      process(
          hosts.get(rank),
          join(
              rank,
              hosts.size(),
              onCpu.test(rank) ? ROOTED.cpu(true) : ROOTED.device(device),
              script));
    }
    return this;
  }

  /** Rank r alone on host r, on the CPU. */
  static ClusterJob spread(int ranks, long seed, RankScript script) {
    return new ClusterJob(ranks, seed)
        .ranks(IntStream.range(0, ranks).boxed().toList(), _ -> true, script);
  }

  static Script join(int rank, int ranks, Options options, RankScript script) {
    return backend -> {
      try (Communicator comm = backend.join(ID, rank, ranks, options)) {
        script.run(comm, backend.platform());
      }
    };
  }
}
