package dev.muster.standin;

import dev.muster.Internal;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import dev.muster.standin.run.CallFault;
import dev.muster.standin.run.Launch;
import dev.muster.standin.run.ProgramRunner;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An unmodified program on a simulated machine, as {@code muster exec} and {@code muster sweep} run
 * it. It is immutable, and is its own builder. It needs Linux, and native access for this module.
 *
 * {@snippet :
 * Program server = Program.of("./my-server", "--once").topology("dgx-h100");
 * server.run().requireOk();
 * server.sweep().run().requireClean();
 * }
 *
 * <p>A step that makes no sense throws {@link IllegalArgumentException}.
 */
public final class Program {
  /** The most copies that {@link #ranks} starts. */
  public static final int MAX_RANKS = 1024;

  private static final String DEFAULT_TOPOLOGY = "dgx-a100";

  private final List<String> command;
  private String topology = DEFAULT_TOPOLOGY;
  private @Nullable Machine machine;
  private OptionalInt ranks = OptionalInt.empty();
  private Optional<Duration> timeout = Optional.empty();
  private final Map<String, String> environment = new LinkedHashMap<>();
  private final Map<String, KernelStandIn> kernels = new LinkedHashMap<>();
  private final List<CallFault> faults = new ArrayList<>();
  private final List<String> replayFlags = new ArrayList<>();
  private Optional<Path> trace = Optional.empty();
  private boolean inheritIo;
  private boolean simulated = true;
  private boolean ownNccl;

  private Program(List<String> command) {
    this.command = List.copyOf(command);
  }

  /** A program and its arguments. A name without a slash is looked for on the PATH. */
  public static Program of(String... command) {
    return of(List.of(command));
  }

  /** As {@link #of(String...)}. */
  public static Program of(List<String> command) {
    require(!command.isEmpty(), "Give a program to run.");
    return new Program(command);
  }

  /** Runs it on a preset, or on the machine that a file describes. The default is dgx-a100. */
  public Program topology(String nameOrFile) {
    return machine(Machines.load(nameOrFile).machine(), nameOrFile);
  }

  /** Runs it on the first host of a machine. */
  public Program machine(Machine machine) {
    return machine(machine, machine.name());
  }

  /** As {@link #machine(Machine)}, for one that {@code --topology} knows by this text. */
  @Internal
  public Program machine(Machine machine, String topology) {
    return edit(
        copy -> {
          copy.machine = machine;
          copy.topology = topology;
        });
  }

  /** Starts this many copies, with the variables that torchrun would give them. */
  public Program ranks(int count) {
    require(
        count >= 1 && count <= MAX_RANKS,
        "A program has from 1 to " + MAX_RANKS + " ranks, not " + count + ".");
    return edit(copy -> copy.ranks = OptionalInt.of(count));
  }

  /** Counts a run that takes longer as hung. By default only a sweep has a limit. */
  public Program timeout(Duration limit) {
    require(
        limit.isPositive() && limit.compareTo(Effect.MAX_TIME) <= 0,
        "A time-out is above 0, and at most a year.");
    return edit(copy -> copy.timeout = Optional.of(limit));
  }

  /** Sets a variable, beside those that it inherits. */
  public Program environment(String name, String value) {
    require(!name.isEmpty() && !name.contains("="), "'" + name + "' cannot name a variable.");
    return edit(copy -> copy.environment.put(name, value));
  }

  /** Runs Java code in place of a kernel, named by its entry or by its plain name in C++. */
  public Program kernel(String name, KernelStandIn standIn) {
    return edit(copy -> copy.kernels.put(name, standIn));
  }

  /** Adds faults, each written {@code RANK:CALL[@STACK][:N[+]]=EFFECT}. */
  public Program fault(String text) {
    return edit(copy -> copy.faults.addAll(CallFault.parseAll(text)));
  }

  /** Has {@link #run} write its calls to a file that Perfetto opens. */
  public Program trace(Path file) {
    return edit(copy -> copy.trace = Optional.of(file));
  }

  /** Gives it this process's standard streams in {@link #run}, so that no output is kept. */
  public Program inheritIo() {
    return edit(copy -> copy.inheritIo = true);
  }

  /** Leaves it its own NCCL. By default, whatever loads {@code libnccl.so.2} gets Muster's. */
  public Program ownNccl() {
    return edit(copy -> copy.ownNccl = true);
  }

  /**
   * Leaves it the real driver. No call is then seen, so it is only for {@link #run}, without
   * faults.
   */
  @Internal
  public Program onRealGpus() {
    return edit(copy -> copy.simulated = false);
  }

  /** Adds flags to the lines that repeat a sweep's findings. */
  @Internal
  public Program replayedWith(List<String> flags) {
    return edit(copy -> copy.replayFlags.addAll(flags));
  }

  /**
   * Runs it once, and returns when none of its processes is left. If the thread is interrupted the
   * program gets SIGTERM, and SIGKILL five seconds later.
   *
   * @throws IllegalArgumentException if it cannot be started
   */
  public Execution run() {
    return Execution.of(ProgramRunner.run(launch()));
  }

  /** Begins to describe a sweep: a run with a fault at each distinct call in turn. */
  public ProgramSweep sweep() {
    return new ProgramSweep(this);
  }

  Launch launch() {
    for (CallFault each : faults) {
      require(
          each.fault().rank()
              < ranks.orElse(each.call().equals(Fault.START) ? 1 : Integer.MAX_VALUE),
          "The fault " + each + " names a rank that is not started. Ranks are counted from 0.");
    }
    Machine chosen = machine != null ? machine : Machine.preset(DEFAULT_TOPOLOGY);
    return new Launch(
        command,
        chosen,
        ranks,
        timeout,
        environment,
        kernels,
        faults,
        trace,
        inheritIo,
        simulated,
        ownNccl);
  }

  /** The command line that makes a run again. */
  String replay(Launch run, boolean withTimeout) {
    List<String> words = new ArrayList<>(List.of("muster", "exec", "--topology", topology));
    ranks.ifPresent(count -> words.addAll(List.of("--ranks", Integer.toString(count))));
    run.timeout()
        .filter(_ -> withTimeout)
        .ifPresent(limit -> words.addAll(List.of("--timeout", limit.toMillis() + "ms")));
    environment.forEach((name, value) -> words.addAll(List.of("--env", name + "=" + value)));
    words.addAll(ownNccl ? List.of("--nccl", "own") : List.of());
    words.addAll(replayFlags);
    run.faults().forEach(fault -> words.addAll(List.of("--fault", fault.toString())));
    words.add("--");
    words.addAll(command);
    return words.stream()
        .map(
            word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" "));
  }

  private Program edit(Consumer<Program> change) {
    var copy = new Program(command);
    copy.topology = topology;
    copy.machine = machine;
    copy.ranks = ranks;
    copy.timeout = timeout;
    copy.environment.putAll(environment);
    copy.kernels.putAll(kernels);
    copy.faults.addAll(faults);
    copy.replayFlags.addAll(replayFlags);
    copy.trace = trace;
    copy.inheritIo = inheritIo;
    copy.simulated = simulated;
    copy.ownNccl = ownNccl;
    change.accept(copy);
    return copy;
  }

  static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
