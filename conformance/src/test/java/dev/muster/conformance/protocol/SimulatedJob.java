package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.Checks.ranks;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.platform.Platform;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** A script of ranks on the simulator, which must end with nothing hung, misused or left. */
final class SimulatedJob {
  static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);
  static final Options OPTIONS = Options.defaults().timeout(Duration.ofSeconds(10));

  interface Script {
    void run(Backend backend) throws Exception;
  }

  interface RankScript {
    void run(Communicator comm, Platform platform) throws Exception;
  }

  /** How a thread ended: with a failure or none, and when. */
  record Ending(MusterException thrown, Duration at) {
    Result code() {
      return thrown == null ? Result.SUCCESS : thrown.code();
    }

    String story() {
      return code()
          + (thrown == null || thrown.culprit().isEmpty() ? "" : "@" + thrown.culprit().getAsInt());
    }
  }

  final Simulation simulation;
  final List<Ending> endings = new ArrayList<>();
  Function<SimulatedProcess, Platform> platformOf = SimulatedProcess::platform;

  SimulatedJob(Machine machine, long seed) {
    simulation = Simulation.on(machine).seed(seed).directory("/shared").build();
  }

  SimulatedJob(String preset, long seed) {
    this(Machine.preset(preset), seed);
  }

  SimulatedProcess process(Map<String, String> environment) {
    int index = simulation.processes().size();
    return simulation.newProcess(index, "process " + index, environment);
  }

  SimulatedJob thread(SimulatedProcess process, Script script) {
    int index = endings.size();
    endings.add(null);
    process.start(
        "thread " + index,
        () -> {
          try (Backend backend = Backends.onGpus(platformOf.apply(process))) {
            try {
              script.run(backend);
              endings.set(index, new Ending(null, Duration.ofNanos(simulation.nanoTime())));
            } catch (MusterException e) {
              endings.set(index, new Ending(e, Duration.ofNanos(simulation.nanoTime())));
            }
          }
        });
    return this;
  }

  SimulatedJob process(Script script) {
    return thread(process(Map.of()), script);
  }

  /** One rank for each device, {@code perProcess} to a process. A negative device is the CPU. */
  SimulatedJob ranks(
      List<Integer> devices,
      int perProcess,
      Options options,
      Map<String, String> environment,
      RankScript script) {
    SimulatedProcess process = null;
    for (int rank = 0; rank < devices.size(); rank++) {
      process = rank % perProcess == 0 ? process(environment) : process;
      int index = rank;
      Options own = devices.get(rank) < 0 ? options.cpu(true) : options.device(devices.get(rank));
      thread(
          process,
          backend -> {
            try (Communicator comm = backend.join(ID, index, devices.size(), own)) {
              script.run(comm, backend.platform());
            }
          });
    }
    return this;
  }

  SimulatedJob ranks(List<Integer> devices, int perProcess, RankScript script) {
    return ranks(devices, perProcess, OPTIONS, Map.of(), script);
  }

  Report run() {
    return simulation.run().requireClean();
  }

  /** Runs, and tells how each thread ended, such as {@code REMOTE_ERROR@2}. */
  List<String> stories() {
    run();
    return endings.stream().map(ending -> ending == null ? "killed" : ending.story()).toList();
  }

  Report succeed() {
    Report report = run();
    assertThat(endings).extracting(Ending::thrown).containsOnlyNulls();
    return report;
  }

  static List<Integer> numbers(String text) {
    return Stream.of(text.strip().split("\\s+")).map(Integer::valueOf).toList();
  }
}
