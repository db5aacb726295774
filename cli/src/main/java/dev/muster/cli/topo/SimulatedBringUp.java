package dev.muster.cli.topo;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.Ring;
import dev.muster.RingOrder;
import dev.muster.UniqueId;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.core.Backends;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;

/** Brings a job up on the simulator, to see which ring and links Muster chooses. */
final class SimulatedBringUp {
  /** More would make a picture that nobody can read. */
  private static final int MAX_RANKS = 32;

  private record Outcome(Ring ring, List<Link> links) {}

  private final Machine machine;
  private final Simulation simulation;
  private final Options options;
  private final Map<Integer, Outcome> outcomes = new ConcurrentSkipListMap<>();
  private final List<Integer> gpuOfRank = new ArrayList<>();

  private SimulatedBringUp(Machine machine, Options options) {
    this.machine = machine;
    this.simulation = Simulation.on(machine).build();
    this.options = options;
  }

  /** A rank for each process that the machine names, or else for each GPU that a process sees. */
  static ChosenRing of(Machine machine, boolean processes, Optional<RingOrder> order) {
    int wanted =
        machine.processes().isEmpty() || !processes
            ? visible(machine, 0).size()
            : Collections.max(machine.processes().keySet()) + 1;
    int ranks = Math.clamp(wanted, 1, MAX_RANKS);
    SimulatedBringUp job =
        new SimulatedBringUp(
            machine, order.map(Options.defaults()::ringOrder).orElseGet(Options::defaults));
    if (processes) {
      job.startProcesses(ranks);
    } else {
      job.startThreads(ranks);
    }
    Report report = job.simulation.run();
    for (Report.Uncaught uncaught : report.uncaught()) {
      if (uncaught.thrown() instanceof MusterException failure
          && failure.code() != Result.REMOTE_ERROR) {
        throw failure;
      }
    }
    report.requireClean();
    String how =
        (wanted > ranks ? "the first " : "")
            + Units.count(ranks, "rank")
            + (processes ? " as processes" : " as threads")
            + order
                .map(
                    chosen ->
                        chosen == RingOrder.FASTEST_LINKS
                            ? ", along the fastest links"
                            : ", by NVML index")
                .orElse("");
    List<Outcome> outcomes = List.copyOf(job.outcomes.values());
    return new ChosenRing(
        how,
        job.gpuOfRank,
        outcomes.getFirst().ring().ranks(),
        outcomes.stream().flatMap(outcome -> outcome.links().stream()).toList());
  }

  private static List<Integer> visible(Machine machine, int process) {
    List<Integer> gpus = machine.view(machine.process(process)).cudaDevices();
    if (gpus.isEmpty()) {
      throw new WrongCall(
          "Process "
              + process
              + " of "
              + machine.name()
              + " sees no GPU, so there is no ring. Leave out --svg and --ring.");
    }
    return gpus;
  }

  private void startThreads(int ranks) {
    gpuOfRank.addAll(visible(machine, 0).subList(0, ranks));
    SimulatedProcess process = simulation.newProcess();
    process.start(
        "main",
        () -> {
          try (Backend backend = Backends.onGpus(process.platform());
              LocalRanks all = backend.initAll(ranks, options)) {
            all.communicators().forEach(this::record);
          }
        });
  }

  private void startProcesses(int ranks) {
    UniqueId id = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);
    for (int n = 0; n < ranks; n++) {
      int rank = n;
      int device = rank % visible(machine, rank).size();
      gpuOfRank.add(visible(machine, rank).get(device));
      SimulatedProcess process = simulation.newProcess();
      process.start(
          "main",
          () -> {
            try (Backend backend = Backends.onGpus(process.platform());
                Communicator comm = backend.join(id, rank, ranks, options.device(device))) {
              record(comm);
            }
          });
    }
  }

  private void record(Communicator comm) {
    outcomes.put(comm.rank(), new Outcome(comm.ring(), comm.links()));
  }
}
