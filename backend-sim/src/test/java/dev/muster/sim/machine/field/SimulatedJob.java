package dev.muster.sim.machine.field;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.DebugLevel;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.platform.Platform;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A job that was brought up, checked with an all-reduce and closed, with no hang and no leak. */
final class SimulatedJob {
  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);
  private static final int ELEMENTS = 64;

  final Map<Integer, Failure> failures = new TreeMap<>();
  final List<Link> links = new ArrayList<>();
  final List<String> warnings = new ArrayList<>();
  final List<Spy> processes = new ArrayList<>();
  List<Integer> ring = List.of();

  private SimulatedJob() {}

  static Machine example(String name) {
    return Machines.load(Path.of("..", "examples", "machines", name + ".json")).machine();
  }

  /** A process for each rank, with the devices that each sees taken in turn. */
  static SimulatedJob asProcesses(Machine machine, int ranks) {
    IntStream devices =
        IntStream.range(0, ranks)
            .map(
                rank ->
                    rank % Math.max(1, machine.view(machine.process(rank)).cudaDevices().size()));
    return run(machine, true, Options.defaults(), devices.toArray());
  }

  static SimulatedJob asThreads(Machine machine, int ranks) {
    return run(machine, false, Options.defaults(), IntStream.range(0, ranks).toArray());
  }

  static SimulatedJob run(Machine machine, boolean apart, Options options, int... devices) {
    SimulatedJob job = new SimulatedJob();
    Simulation simulation = Simulation.on(machine).seed(devices.length).build();
    for (int n = 0; n < devices.length; n++) {
      int rank = n;
      if (apart || rank == 0) {
        job.processes.add(new Spy(simulation.newProcess().platform()));
      }
      Platform platform = job.processes.getLast().platform();
      Options own =
          options.device(devices[rank]).debug(DebugLevel.WARN).timeout(Duration.ofSeconds(5));
      SimulatedProcess process = simulation.processes().getLast();
      process.start("rank " + rank, () -> job.play(platform, rank, devices.length, own));
    }
    Report report = simulation.run().requireClean();
    report.log().forEach(line -> job.warnings.add(line.message()));
    return job;
  }

  private void play(Platform platform, int rank, int ranks, Options options) {
    try (Backend backend = Backends.onGpus(platform);
        Communicator comm = backend.join(ID, rank, ranks, options);
        Buffer buffer = comm.allocate((long) ELEMENTS * Float.BYTES)) {
      float[] values = new float[ELEMENTS];
      Arrays.fill(values, rank + 1f);
      buffer.write(values);
      comm.allReduce(buffer, buffer, ELEMENTS, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
      comm.await(comm.stream());
      assertThat(buffer.readFloats(ELEMENTS)).containsOnly(ranks * (ranks + 1) / 2f);
      ring = comm.ring().ranks();
      comm.links().stream().filter(link -> link.to() != rank).forEach(links::add);
    } catch (MusterException e) {
      failures.put(rank, e.failure());
    }
  }

  SimulatedJob succeeded() {
    assertThat(failures).isEmpty();
    return this;
  }

  /** The link between two ranks, on which both ends must agree. */
  Link link(int a, int b) {
    Link there =
        links.stream().filter(link -> link.from() == a && link.to() == b).findFirst().orElseThrow();
    assertThat(links).contains(new Link(b, a, there.kind(), there.cuMem(), there.reason()));
    return there;
  }

  List<Link> ringLinks() {
    return IntStream.range(0, ring.size())
        .mapToObj(n -> link(ring.get(n), ring.get((n + 1) % ring.size())))
        .toList();
  }

  Failure failure(int rank) {
    return Objects.requireNonNull(failures.get(rank), () -> "rank " + rank + " succeeded");
  }
}
