package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Internal;
import dev.muster.Options;
import dev.muster.core.Backends;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.process.Runner;
import dev.muster.harness.real.RealRunner;
import dev.muster.harness.worker.Serialization;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * A job on a simulated machine, or in real processes. Immutable: each setter returns a copy, or at
 * once throws {@link NullPointerException} for a null and {@link IllegalArgumentException} for a
 * value out of range. A setter replaces what was set before, unless it says that it adds. Any
 * number of threads may run it at once.
 *
 * {@snippet :
 * Scenario scenario = Scenario.of(rank -> MyEngine.start(rank.join()).close()).ranks(4);
 * assertThatRun(scenario.run("2:cuMemCreate:1+=OUT_OF_MEMORY")).keptEveryPromise().blamed(2);
 * Sweep.of(scenario).run().requireClean();
 * }
 *
 * <p>An even seed picks evenly among the threads that can run, and an odd one schedules by PCT.
 */
public final class Scenario {
  /** The machine, unless another is given. */
  public static final String DEFAULT_TOPOLOGY = "dgx-a100";

  /**
   * The ranks' time-out, unless options or {@code MUSTER_TIMEOUT} give one. A short one makes for
   * short sweeps.
   */
  public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(4);

  private static final Duration FREE_RUNNING_TIMEOUT = Duration.ofSeconds(30);

  private final ScenarioSettings settings;

  private Scenario(ScenarioSettings settings) {
    this.settings = settings;
  }

  /** Two ranks that run this code, as processes, each on a GPU of its own. */
  public static Scenario of(RankCode code) {
    Objects.requireNonNull(code, "code");
    return new Scenario(new ScenarioSettings(code, Machine.preset(DEFAULT_TOPOLOGY)));
  }

  /**
   * Two ranks that run this code on this machine's CPUs, each in a JVM of its own. Faults, the
   * ledger and the judge are the same as on the simulator, but time is real and a seed repeats
   * nothing. The machine, the stand-ins and the watchdog have no effect.
   *
   * @throws IllegalArgumentException if the code captures something that is not serializable
   */
  public static Scenario onHost(SerializableRankCode code) {
    return onCuda(code).cpuRanks();
  }

  /** As {@link #onHost}, on this machine's GPUs. */
  public static Scenario onCuda(SerializableRankCode code) {
    Scenario scenario = of(code).with(copy -> copy.real = true);
    var _ = Serialization.write(code);
    return scenario;
  }

  /**
   * Runs on a preset, or on the machine that a file describes.
   *
   * @throws dev.muster.sim.machine.file.MachineFileException if it cannot be read
   */
  public Scenario topology(String presetOrPath) {
    return machine(Machines.load(presetOrPath).machine());
  }

  /** Runs on this machine. Process n of the layout is its process n. */
  public Scenario machine(Machine machine) {
    Objects.requireNonNull(machine, "machine");
    return with(copy -> copy.machine = machine);
  }

  /** The machine. */
  public Machine machine() {
    return settings.machine;
  }

  /**
   * Has this many ranks, each a process. It replaces the {@linkplain #layout(Layout) layout}.
   *
   * @throws IllegalArgumentException for a count out of range
   */
  public Scenario ranks(int ranks) {
    return layout(Layout.processes(ranks));
  }

  /**
   * Has these ranks in these processes, in place of any {@link #ranks}. Across {@linkplain
   * Layout#onHosts hosts} the machine gets as many as it needs, and ranks with no root meet on rank
   * 0's.
   */
  public Scenario layout(Layout layout) {
    Objects.requireNonNull(layout, "layout");
    return with(copy -> copy.layout = layout);
  }

  /** The ranks and their processes. */
  public Layout layout() {
    return settings.layout;
  }

  /** Gives each rank its CUDA ordinal. By default ranks take the visible devices in turn. */
  public Scenario devices(List<Integer> ordinals) {
    return with(copy -> copy.devices = List.copyOf(ordinals));
  }

  /** Runs the ranks on CPUs, as the host backend does, whatever {@link #devices} says. */
  public Scenario cpuRanks() {
    return with(copy -> copy.cpuRanks = true);
  }

  /** Makes each process's backend with this, from its probed platform: to wrap either, say. */
  @Internal
  public Scenario backend(Function<Platform, Backend> opener) {
    return with(copy -> copy.opener = Optional.of(opener));
  }

  /** Gives every rank these options, in place of any earlier {@link #optionsByRank}. */
  public Scenario options(Options options) {
    Objects.requireNonNull(options, "options");
    return optionsByRank(_ -> options);
  }

  /**
   * Gives each rank options of its own, in place of any {@link #options}. Rank 0's time-out counts
   * as the job's.
   */
  public Scenario optionsByRank(IntFunction<Options> options) {
    Objects.requireNonNull(options, "options");
    return with(copy -> copy.options = options);
  }

  /** Adds an environment variable to every process. Options win over variables. */
  public Scenario environment(String name, String value) {
    Objects.requireNonNull(value, "value");
    if (name.isEmpty() || name.contains("=")) {
      throw new IllegalArgumentException("'" + name + "' cannot name a variable");
    }
    return with(copy -> copy.environment.put(name, value));
  }

  /** Adds Java code to run in place of every PTX kernel with this entry name, in stream order. */
  public Scenario kernel(String entry, KernelStandIn standIn) {
    Objects.requireNonNull(entry, "entry");
    Objects.requireNonNull(standIn, "standIn");
    return with(copy -> copy.kernels.put(entry, standIn));
  }

  /** Installs a network plugin on every host, as {@code libnccl-net.so}. */
  public Scenario plugin(ScriptedPlugin plugin) {
    return with(copy -> copy.plugin = Optional.of(plugin));
  }

  /** Adds a network written in Java. The simulator does not ask {@code ServiceLoader}. */
  public Scenario network(Supplier<Network> maker) {
    Objects.requireNonNull(maker, "maker");
    return with(copy -> copy.networks.add(maker));
  }

  /**
   * Starts each killed or terminated process again after this time, with the next generation in its
   * options. Survivors follow by {@link Rank#nextGeneration}, or {@link RankCode#rejoining}. A real
   * process is started again at once.
   */
  public Scenario restartAfter(Duration time) {
    if (time.isNegative() || time.compareTo(Effect.MAX_TIME) > 0) {
      throw new IllegalArgumentException("a restart comes after 0 to a year, not " + time);
    }
    return with(copy -> copy.restartAfter = Optional.of(time));
  }

  /**
   * Lets any real thread make calls, in real time, for code that has threads of its own. Devices,
   * faults and the ledger are the same, but a seed no longer repeats a run. A thread acts as the
   * rank whose thread created it, or else as its process's first.
   */
  public Scenario freeRunning() {
    return with(copy -> copy.freeRunning = true);
  }

  /**
   * Has transfers between GPUs take {@linkplain Simulation.Builder#modelLinks modelled time}, and
   * counts their bytes. Before each run, {@code observer} is given its simulation, from which a
   * rank can read {@link Simulation#traffic} before and after an operation.
   */
  public Scenario modelLinks(Consumer<Simulation> observer) {
    return with(copy -> copy.linkObserver = Optional.of(observer));
  }

  /** Calls a run hung after this much of its time. By default 2 minutes and 20 time-outs. */
  public Scenario timeLimit(Duration limit) {
    requirePositive("the time limit", limit);
    return with(copy -> copy.timeLimit = Optional.of(limit));
  }

  /** Calls a thread blocked after this much real time without a platform call. By default 30 s. */
  public Scenario watchdog(Duration wallTime) {
    requirePositive("the watchdog's time", wallTime);
    return with(copy -> copy.watchdog = wallTime);
  }

  /** Adds a check of every run. Its {@link AssertionError} is a breach like any other. */
  public Scenario check(Consumer<Run> check) {
    Objects.requireNonNull(check, "check");
    return with(copy -> copy.checks.add(check));
  }

  /** Words replay lines for the program that shows them. By default: {@link #replayLine}. */
  @Internal
  public Scenario replayedBy(BiFunction<Scenario, Trial, String> line) {
    return with(copy -> copy.replay = line);
  }

  /** Runs once, with seed 0 and no fault. */
  public Run run() {
    return run("");
  }

  /**
   * Runs once, with seed 0 and the faults that {@link Fault#parseAll} reads.
   *
   * @throws IllegalArgumentException if they cannot be read, or as {@link #run(Trial)} does
   */
  public Run run(String faults) {
    return run(Trial.of(0, Fault.parseAll(faults)));
  }

  /**
   * Runs once. It returns even if the job hangs.
   *
   * @throws IllegalArgumentException if too few devices were given, or a fault cannot happen: its
   *     rank does not exist or has no GPU to lose, or it needs several hosts
   */
  public Run run(Trial trial) {
    if (settings.real) {
      try (Runner runner = runner()) {
        return runner.run(trial);
      }
    }
    settings.requirePossible(trial);
    Function<Platform, Backend> opener =
        settings.opener.orElse(settings.cpuRanks ? Backends::onCpus : Backends::onGpus);
    return new SimulatedJob(settings, opener, timeout(), trial).run();
  }

  /**
   * Makes the run that a {@link #replayLine} stands for.
   *
   * @throws IllegalArgumentException if it cannot be read, or asks for more ranks than the job has
   */
  public Run replay(String replayLine) {
    ReplayLine line = ReplayLine.parse(replayLine);
    int ranks = line.ranks().orElse(layout().ranks());
    if (ranks < 1 || ranks > layout().ranks()) {
      throw new IllegalArgumentException(
          "the line asks for " + ranks + ", but the job has " + layout().ranks() + " ranks");
    }
    return layout(layout().first(ranks)).run(line.trial());
  }

  /** A trial of this job as {@code --ranks 2 --seed 5 --fault 1:mmap:2=ENOMEM}. */
  public String replayLine(Trial trial) {
    return ReplayLine.format(layout().ranks(), trial);
  }

  /** The job's time-out. */
  public Duration timeout() {
    return settings
        .statedTimeout(0)
        .orElse(settings.freeRunning ? FREE_RUNNING_TIMEOUT : DEFAULT_TIMEOUT);
  }

  /** The job as a sweep drives it. */
  @Internal
  public Runner runner() {
    return settings.real
        ? new RealRunner(
            !settings.cpuRanks,
            settings.realJob(timeout()),
            trial -> settings.replay.apply(this, trial),
            settings::check)
        : new ScenarioRunner(this, settings);
  }

  private Scenario with(Consumer<ScenarioSettings> change) {
    ScenarioSettings copy = settings.copy();
    change.accept(copy);
    return new Scenario(copy);
  }

  private static void requirePositive(String what, Duration time) {
    if (!time.isPositive()) {
      throw new IllegalArgumentException(what + " must be positive, not " + time);
    }
  }
}
