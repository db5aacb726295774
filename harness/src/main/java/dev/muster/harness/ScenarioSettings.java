package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Options;
import dev.muster.platform.Platform;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;

/** The values behind a {@link Scenario}, which changes only fresh copies. */
final class ScenarioSettings {
  private static final int ROOT_PORT = 29400;

  final RankCode code;
  final Map<String, String> environment = new TreeMap<>();
  final Map<String, KernelStandIn> kernels = new TreeMap<>();
  final List<Consumer<Run>> checks = new ArrayList<>();
  Machine machine;
  Layout layout = Layout.processes(2);
  List<Integer> devices = List.of();
  boolean cpuRanks;
  Optional<Function<Platform, Backend>> opener = Optional.empty();
  IntFunction<Options> options = _ -> Options.defaults();
  Optional<Duration> restartAfter = Optional.empty();
  Optional<ScriptedPlugin> plugin = Optional.empty();
  boolean freeRunning;
  Optional<Duration> timeLimit = Optional.empty();
  Duration watchdog = Duration.ofSeconds(30);
  BiFunction<Scenario, Trial, String> replay = Scenario::replayLine;

  ScenarioSettings(RankCode code, Machine machine) {
    this.code = code;
    this.machine = machine;
  }

  ScenarioSettings copy() {
    ScenarioSettings copy = new ScenarioSettings(code, machine);
    copy.environment.putAll(environment);
    copy.kernels.putAll(kernels);
    copy.checks.addAll(checks);
    copy.layout = layout;
    copy.devices = devices;
    copy.cpuRanks = cpuRanks;
    copy.opener = opener;
    copy.options = options;
    copy.restartAfter = restartAfter;
    copy.plugin = plugin;
    copy.freeRunning = freeRunning;
    copy.timeLimit = timeLimit;
    copy.watchdog = watchdog;
    copy.replay = replay;
    return copy;
  }

  /** The GPU behind each CUDA ordinal of a rank's process. */
  List<Integer> visibleGpus(int rank) {
    var setup = machine.process(layout.processOfRank().get(rank));
    for (Map.Entry<String, String> variable : environment.entrySet()) {
      setup = setup.withVariable(variable.getKey(), variable.getValue());
    }
    return machine.view(setup).cudaDevices();
  }

  /** A rank's options, with a device and a time-out where it has none. */
  Options optionsOf(int rank, Duration timeout) {
    Options given = rooted(options.apply(rank));
    Options timed = given.timeout(given.timeout().orElse(timeout));
    if (given.device().isPresent() || given.cpu().orElse(cpuRanks)) {
      return timed;
    }
    return timed.device(
        devices.isEmpty() ? rank % Math.max(1, visibleGpus(rank).size()) : devices.get(rank));
  }

  /** The machine, with a host for each that the layout has. */
  Machine machineWithHosts() {
    int hosts = layout.hostCount();
    return machine.hosts().size() < hosts ? machine.withHosts(hosts) : machine;
  }

  private Options rooted(Options given) {
    boolean apart = layout.hostOfProcess().stream().anyMatch(host -> host != layout.hostOf(0));
    if (!apart || given.root().isPresent() || environment.containsKey("MUSTER_ROOT")) {
      return given;
    }
    int first = layout.hostOf(0);
    Host host =
        machine.hosts().size() < layout.hostCount()
            ? Host.numbered(first)
            : machine.hosts().get(first);
    return given.root(host.name() + ":" + ROOT_PORT);
  }
}
