package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Options;
import dev.muster.harness.real.RealJob;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.internal.Syntax;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.ProcessSetup;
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
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The values behind a {@link Scenario}, which changes only fresh copies. */
final class ScenarioSettings {
  private static final int ROOT_PORT = 29400;
  private static final String TIMEOUT = "MUSTER_TIMEOUT";

  final RankCode code;
  final Map<String, String> environment = new TreeMap<>();
  final Map<String, KernelStandIn> kernels = new TreeMap<>();
  final List<Supplier<Network>> networks = new ArrayList<>();
  final List<Consumer<Run>> checks = new ArrayList<>();
  Machine machine;
  Layout layout = Layout.processes(2);
  List<Integer> devices = List.of();
  boolean cpuRanks;
  boolean real;
  Optional<Function<Platform, Backend>> opener = Optional.empty();
  IntFunction<Options> options = _ -> Options.defaults();
  Optional<Duration> restartAfter = Optional.empty();
  Optional<ScriptedPlugin> plugin = Optional.empty();
  boolean freeRunning;
  Optional<Consumer<Simulation>> linkObserver = Optional.empty();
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
    copy.networks.addAll(networks);
    copy.checks.addAll(checks);
    copy.layout = layout;
    copy.devices = devices;
    copy.cpuRanks = cpuRanks;
    copy.real = real;
    copy.opener = opener;
    copy.options = options;
    copy.restartAfter = restartAfter;
    copy.plugin = plugin;
    copy.freeRunning = freeRunning;
    copy.linkObserver = linkObserver;
    copy.timeLimit = timeLimit;
    copy.watchdog = watchdog;
    copy.replay = replay;
    return copy;
  }

  /** A run, with the breaches that the checks find in it. */
  Run check(Run run) {
    for (Consumer<Run> check : checks) {
      try {
        check.accept(run);
      } catch (AssertionError e) {
        run =
            run.with(
                List.of(
                    new Breach(Breach.Kind.WRONG_RESULT, String.valueOf(e.getMessage()).strip())));
      }
    }
    return run;
  }

  /** The job for real processes. */
  RealJob realJob(Duration timeout) {
    requirePossible(Trial.of(0, List.of()));
    if (layout.hostCount() > 1 || plugin.isPresent() || !networks.isEmpty() || opener.isPresent()) {
      throw new IllegalArgumentException(
          "only the simulator has several hosts, scripted plugins and networks from a supplier; use Scenario.of");
    }
    return RealJob.onThisHost(
        layout,
        environment,
        rank -> optionsOf(rank, timeout),
        (SerializableRankCode) code,
        timeout,
        timeLimit.orElse(RealJob.usualTimeLimit(timeout)),
        restartAfter.isPresent());
  }

  /** Checks that the job can run, and that each fault can happen to it. */
  void requirePossible(Trial trial) {
    if (!devices.isEmpty() && devices.size() < layout.ranks()) {
      throw new IllegalArgumentException(
          "give a device for each of the " + layout.ranks() + " ranks, not " + devices);
    }
    trial.requirePossible(layout.ranks(), hostsInUse(), this::isOnGpu);
  }

  /** How many hosts have a rank, by the layout or else by the machine. */
  int hostsInUse() {
    IntStream hosts =
        layout.hostOfProcess().isEmpty()
            ? IntStream.range(0, layout.processCount())
                .map(n -> machine.process(n).host().orElse(0))
            : layout.hostOfProcess().stream().mapToInt(Integer::intValue);
    return (int) hosts.distinct().count();
  }

  boolean isOnGpu(int rank) {
    return !options.apply(rank).cpu().orElse(cpuRanks) && !visibleGpus(rank).isEmpty();
  }

  /** The GPU behind each CUDA ordinal of a rank's process. */
  List<Integer> visibleGpus(int rank) {
    return machine.view(setupOf(rank)).cudaDevices();
  }

  /** The time-out that a rank's options give, or else its {@code MUSTER_TIMEOUT}. */
  Optional<Duration> statedTimeout(int rank) {
    return options
        .apply(rank)
        .timeout()
        .or(() -> variable(rank, TIMEOUT).flatMap(Syntax.TIMEOUT::read));
  }

  /**
   * A rank's options, with a device and a time-out where it has none. Options win over variables,
   * so those that the harness may set start from the variables' values.
   */
  Options optionsOf(int rank, Duration timeout) {
    Options given = rooted(rank, options.apply(rank));
    Optional<Integer> generation = variable(rank, "MUSTER_GENERATION").flatMap(Syntax.COUNT::read);
    if (given.generation().isEmpty() && generation.isPresent()) {
      given = given.generation(generation.get());
    }
    Optional<Duration> stated = statedTimeout(rank);
    // A variable that makes no sense is left for the join to refuse.
    Options timed =
        stated.isEmpty() && variable(rank, TIMEOUT).isPresent()
            ? given
            : given.timeout(stated.orElse(timeout));
    if (given.device().isPresent() || given.cpu().orElse(cpuRanks) || (real && devices.isEmpty())) {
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

  private ProcessSetup setupOf(int rank) {
    int process = layout.processOfRank().get(rank);
    ProcessSetup setup = machine.process(process);
    if (!layout.hostOfProcess().isEmpty()) {
      setup = setup.withHost(layout.hostOfProcess().get(process));
    }
    for (Map.Entry<String, String> variable : environment.entrySet()) {
      setup = setup.withVariable(variable.getKey(), variable.getValue());
    }
    return setup;
  }

  private Optional<String> variable(int rank, String name) {
    return Optional.ofNullable(setupOf(rank).environment().get(name))
        .map(String::strip)
        .filter(value -> !value.isEmpty());
  }

  private Options rooted(int rank, Options given) {
    boolean apart = layout.hostOfProcess().stream().anyMatch(host -> host != layout.hostOf(0));
    if (!apart || given.root().isPresent() || variable(rank, "MUSTER_ROOT").isPresent()) {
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
