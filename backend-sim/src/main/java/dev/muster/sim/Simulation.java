package dev.muster.sim;

import com.google.common.base.Throwables;
import dev.muster.Internal;
import dev.muster.platform.Network;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.sim.plugin.SimPlugins;
import dev.muster.sim.process.ReportLog;
import dev.muster.sim.sched.FreeScheduler;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SeededScheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One run of some processes on a simulated machine. The run is a pure function of the seed and of
 * what the threads do, and any number of simulations may run at once.
 *
 * {@snippet :
 * Simulation simulation = Simulation.on(Machine.preset("dgx-a100")).seed(7).build();
 * SimulatedProcess process = simulation.newProcess();
 * process.start("main", () -> process.platform().driver().init(0));
 * simulation.run().requireClean();
 * }
 *
 * <p>Call its methods before the run, after it, from a simulated thread or from a {@linkplain
 * #after timed action}; when free-running, from any thread. None of them lets another thread run. A
 * host or GPU that the machine lacks is an {@link IllegalArgumentException}.
 */
public final class Simulation {
  private final World world;
  private final Scheduler scheduler;
  private final List<SimProcess> processes = new ArrayList<>();
  private boolean begun;

  private Simulation(World world) {
    this.world = world;
    this.scheduler = world.scheduler;
  }

  /** Begins to describe a simulation of a machine. */
  public static Builder on(Machine machine) {
    return new Builder(machine);
  }

  /** The machine that is simulated. */
  public Machine machine() {
    return world.machine;
  }

  /** Creates a process whose index is the number of those created before it. */
  public SimulatedProcess newProcess() {
    return scheduler.exclusively(() -> newProcess(processes.size()));
  }

  /** Creates a process named {@code process INDEX}, with no extra environment. */
  public SimulatedProcess newProcess(int index) {
    return newProcess(index, "process " + index, Map.of());
  }

  /**
   * Creates a process with no threads. It runs on the first host unless the machine names another.
   *
   * @param index picks its container and environment, by {@link Machine#process}. Use an index
   *     again to restart a process
   * @param name what reports call it
   * @param environment variables to set beside, or in place of, the machine's
   */
  public SimulatedProcess newProcess(int index, String name, Map<String, String> environment) {
    return newProcess(index, name, environment, world.machine.process(index).host().orElse(0));
  }

  /**
   * As {@link #newProcess(int, String, Map)}, on a host of the caller's choice.
   *
   * @param host its place in {@link Machine#hosts}
   */
  public SimulatedProcess newProcess(
      int index, String name, Map<String, String> environment, int host) {
    return create(index, name, environment, host, null);
  }

  /** As {@link #newProcess(int, String, Map)}, for a real process. The run must be free-running. */
  @Internal
  public AttachedProcess attach(
      int index, String name, Map<String, String> environment, RealProcess real) {
    return create(index, name, environment, 0, real).attached();
  }

  private SimProcess create(
      int index,
      String name,
      Map<String, String> environment,
      int host,
      @Nullable RealProcess real) {
    world.internet.checkHost(host);
    ProcessSetup stated = world.machine.process(index);
    var variables = new HashMap<>(stated.environment());
    variables.putAll(environment);
    var setup = new ProcessSetup(stated.container(), OptionalInt.of(host), variables);
    return scheduler.exclusively(
        () -> {
          var process = new SimProcess(world, processes.size(), index, name, setup, real);
          processes.add(process);
          return process;
        });
  }

  /** Every process, ended or not, in order of creation. */
  public List<SimulatedProcess> processes() {
    return scheduler.exclusively(() -> List.copyOf(processes));
  }

  /**
   * Runs an action after a delay, outside every process: to kill, resume or start one, say. It must
   * not wait or call a platform. Unless free-running, the run does not end before it.
   */
  public void after(Duration delay, Runnable action) {
    Runnable reported =
        () -> {
          try {
            action.run();
          } catch (Throwable e) {
            world.journal.add(new Report.Uncaught("the simulation", "a timed action", e));
          }
        };
    scheduler.run(() -> scheduler.after(TimeUnit.NANOSECONDS.convert(delay), reported));
  }

  /**
   * Makes a GPU of the first host fall off the bus. Its work stops, its contexts fail with {@code
   * CUDA_ERROR_LAUNCH_FAILED}, no new one can be made, and NVML calls it lost.
   *
   * @param gpu its place in {@link Machine#gpus}
   */
  public void loseGpu(int gpu) {
    loseGpu(0, gpu);
  }

  /** As {@link #loseGpu(int)}, on any host. */
  public void loseGpu(int host, int gpu) {
    world.internet.checkHost(host);
    int count = world.machine.onHost(host).gpus().size();
    if (gpu < 0 || gpu >= count) {
      throw new IllegalArgumentException("there is no GPU " + gpu + "; the machine has " + count);
    }
    scheduler.run(() -> world.node(host).devices().lose(gpu));
  }

  /** What joins the hosts. */
  public SimulatedNetwork network() {
    return new SimNetwork(world.internet, world.fabric, scheduler);
  }

  /**
   * Makes a host vanish without a word, as at a power cut: its processes are killed, and nothing
   * more comes from it or reaches it.
   *
   * @param host its place in {@link Machine#hosts}
   */
  public void loseHost(int host) {
    world.internet.checkHost(host);
    scheduler.run(
        () -> {
          world.internet.lose(host);
          ProcessKilled own = null;
          for (SimProcess process : processes) {
            try {
              if (process.host() == host) {
                process.kill();
              }
            } catch (ProcessKilled e) {
              own = e;
            }
          }
          if (own != null) {
            throw own;
          }
        });
  }

  /** The virtual time, which is also what every platform's clock shows. */
  public long nanoTime() {
    return scheduler.now();
  }

  /** The number of calls so far. */
  public long calls() {
    return scheduler.exclusively(scheduler::calls);
  }

  /** What all processes hold now. */
  public List<Held> held() {
    return processes().stream().flatMap(process -> process.held().stream()).toList();
  }

  /** The names that processes have made and that are in a file system now. */
  public List<Held> names() {
    return scheduler.exclusively(world::names);
  }

  /** The free bytes of each GPU now, host by host. */
  public List<Long> freeDeviceMemory() {
    return scheduler.exclusively(world::freeDeviceMemory);
  }

  /**
   * The bytes that have moved between one host's GPUs so far.
   *
   * @param host its place in {@link Machine#hosts}
   * @throws IllegalStateException unless the builder was told to {@link Builder#modelLinks}
   */
  public GpuTraffic traffic(int host) {
    world.internet.checkHost(host);
    return scheduler
        .exclusively(() -> world.node(host).devices().traffic())
        .orElseThrow(
            () -> new IllegalStateException("traffic is counted only with modelLinks(true)"));
  }

  /** The violations so far. */
  public List<Violation> violations() {
    return scheduler.exclusively(world.journal::violations);
  }

  /**
   * Runs until every thread has ended or the run hangs, ends the processes that are left, and
   * reports. When free-running, threads have been running since they were started.
   *
   * @throws IllegalStateException if it was called before, or the run ran out of Java heap
   */
  public Report run() {
    scheduler.run(
        () -> {
          if (begun) {
            throw new IllegalStateException("a simulation runs once; build another");
          }
          begun = true;
        });
    Optional<Hang> hang = scheduler.runToEnd();
    Report report = scheduler.exclusively(() -> finish(hang));
    scheduler.unwind();
    report.uncaught().forEach(Simulation::requireHeap);
    return report;
  }

  /** What a run reports after that, such as leaks, says nothing about its code. */
  private static void requireHeap(Report.Uncaught uncaught) {
    if (Throwables.getRootCause(uncaught.thrown()) instanceof OutOfMemoryError error) {
      throw new IllegalStateException(
          ("The simulation ran out of Java heap (%d MiB) in %s of %s. Simulated memory takes real bytes"
                  + " once it is written, in every rank and in every run that goes on at the same time."
                  + " Write less, make fewer runs at once (Sweep.threads), or raise -Xmx.")
              .formatted(
                  Runtime.getRuntime().maxMemory() >> 20, uncaught.thread(), uncaught.process()),
          error);
    }
  }

  private Report finish(Optional<Hang> ofThreads) {
    Optional<Hang> hang = ofThreads.map(this::withWorkOnDevices);
    processes.forEach(SimProcess::finish);
    return new Report(
        scheduler.traceHash(),
        scheduler.calls(),
        Duration.ofNanos(scheduler.now()),
        hang,
        world.journal.uncaught(),
        world.journal.violations(),
        world.journal.leaks(),
        world.names(),
        world.freeDeviceMemory(),
        world.journal.log());
  }

  private Hang withWorkOnDevices(Hang hang) {
    Stream<Hang.Waiter> work = processes.stream().flatMap(SimProcess::waitersOnDevices);
    return new Hang(hang.kind(), Stream.concat(hang.waiters().stream(), work).toList());
  }

  /**
   * The settings of a simulation. One builder can build many, but is not thread-safe. A setter
   * throws {@link IllegalArgumentException} for a limit that is not positive or a path that is not
   * absolute.
   */
  public static final class Builder {
    private final Machine machine;
    private final Map<String, KernelStandIn> standIns = new HashMap<>();
    private final List<String> directories = new ArrayList<>();
    private final Map<String, ScriptedPlugin> plugins = new HashMap<>();
    private final List<Supplier<Network>> networks = new ArrayList<>();
    private Function<String, @Nullable KernelStandIn> otherStandIns = _ -> null;
    private long seed;
    private Schedule schedule = Schedule.uniform();
    private Duration timeLimit = Duration.ofMinutes(15);
    private long callLimit = 50_000_000;
    private Duration watchdog = Duration.ofSeconds(30);
    private boolean freeRunning;
    private boolean modelLinks;
    private boolean stacks = true;

    private Builder(Machine machine) {
      this.machine = Objects.requireNonNull(machine);
    }

    /** Decides the schedule and every random byte. The default is 0. */
    public Builder seed(long seed) {
      this.seed = seed;
      return this;
    }

    /** The default is {@link Schedule#uniform}. */
    public Builder schedule(Schedule schedule) {
      this.schedule = Objects.requireNonNull(schedule);
      return this;
    }

    /** The virtual time after which the run counts as hung. The default is 15 minutes. */
    public Builder timeLimit(Duration limit) {
      this.timeLimit = positive("the time limit", limit);
      return this;
    }

    /** The number of calls after which the run counts as hung. The default is 50 million. */
    public Builder callLimit(long limit) {
      if (limit < 1) {
        throw new IllegalArgumentException("the call limit must be positive, not " + limit);
      }
      this.callLimit = limit;
      return this;
    }

    /**
     * How long by the wall clock a thread may go without a platform call before it counts as
     * blocked outside the simulator; four times as long if it is computing or waiting for a core.
     * The default is 30 seconds.
     */
    public Builder watchdog(Duration timeout) {
      this.watchdog = positive("the watchdog's time", timeout);
      return this;
    }

    /** Gives the code to run in place of every PTX kernel with this entry name. */
    public Builder kernel(String entry, KernelStandIn standIn) {
      standIns.put(Objects.requireNonNull(entry), Objects.requireNonNull(standIn));
      return this;
    }

    /** Finds the code to run in place of a kernel for which {@link #kernel} gave none. */
    @Internal
    public Builder otherKernels(Function<String, @Nullable KernelStandIn> byEntry) {
      this.otherStandIns = byEntry;
      return this;
    }

    /** Installs a network plugin on every host, under a name such as {@code libnccl-net.so}. */
    public Builder plugin(String file, ScriptedPlugin plugin) {
      plugins.put(Objects.requireNonNull(file), Objects.requireNonNull(plugin));
      return this;
    }

    /** Provides a network written in Java. The simulator does not ask {@code ServiceLoader}. */
    public Builder network(Supplier<Network> maker) {
      networks.add(Objects.requireNonNull(maker));
      return this;
    }

    /** Gives every container an empty directory, beside {@code /dev/shm} and {@code /tmp}. */
    public Builder directory(String path) {
      if (!path.startsWith("/")) {
        throw new IllegalArgumentException("'" + path + "' is not an absolute path");
      }
      directories.add(path);
      return this;
    }

    /**
     * Whether any real thread may call a platform, in real time. Such a run cannot be replayed, and
     * of the limits only the time limit holds, by the wall clock. The default is false.
     */
    public Builder freeRunning(boolean freeRunning) {
      this.freeRunning = freeRunning;
      return this;
    }

    /**
     * Whether moving bytes takes the virtual time that the machine's speeds give it, and is counted
     * in {@link Simulation#traffic}. Times from such a run are a model's, and no measurement. The
     * default is false, with which every transfer takes one step.
     */
    public Builder modelLinks(boolean modelLinks) {
      this.modelLinks = modelLinks;
      return this;
    }

    /** With false, violations are found as ever but have no stacks, which makes a run faster. */
    @Internal
    public Builder stacks(boolean stacks) {
      this.stacks = stacks;
      return this;
    }

    /** A simulation with no processes yet. */
    public Simulation build() {
      long nanos = Math.min(TimeUnit.NANOSECONDS.convert(timeLimit), Scheduler.NEVER / 2);
      Scheduler scheduler =
          freeRunning
              ? new FreeScheduler(seed, nanos)
              : new SeededScheduler(
                  seed,
                  schedule,
                  new SeededScheduler.Limits(nanos, callLimit, watchdog),
                  machine.hosts().size());
      var installed = new SimPlugins.Installed(Map.copyOf(plugins), List.copyOf(networks));
      Map<String, KernelStandIn> named = Map.copyOf(standIns);
      Function<String, @Nullable KernelStandIn> others = otherStandIns;
      Function<String, @Nullable KernelStandIn> kernels =
          entry -> named.containsKey(entry) ? named.get(entry) : others.apply(entry);
      return new Simulation(
          new World(
              machine,
              scheduler,
              new ReportLog(stacks),
              kernels,
              installed,
              directories,
              modelLinks));
    }

    private static Duration positive(String what, Duration time) {
      if (!time.isPositive()) {
        throw new IllegalArgumentException(what + " must be positive, not " + time);
      }
      return time;
    }
  }
}
