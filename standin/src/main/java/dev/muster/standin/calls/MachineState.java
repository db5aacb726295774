package dev.muster.standin.calls;

import dev.muster.platform.CuMem;
import dev.muster.sim.AttachedProcess;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.Report;
import dev.muster.sim.Simulation;
import dev.muster.sim.Violation;
import dev.muster.sim.machine.Machine;
import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.wire.Token;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What all the processes of one run share. */
public final class MachineState {
  private static final Pattern MANGLED = Pattern.compile("_ZL?(\\d{1,4})(.*)");

  private record Exported(Token token, AttachedProcess.Detached file, CuMem.Location location) {}

  final Simulation simulation;
  private final Map<String, KernelStandIn> standIns;
  private final List<ProcessState> processes = new CopyOnWriteArrayList<>();
  private final Map<String, Exported> exports = new HashMap<>();
  private final Set<String> skippedKernels = new ConcurrentSkipListSet<>();
  private final Set<String> unsupported = new ConcurrentSkipListSet<>();
  private final Set<String> advice = new ConcurrentSkipListSet<>();
  private final List<Violation> violations = new CopyOnWriteArrayList<>();

  public MachineState(Machine machine, Map<String, KernelStandIn> standIns) {
    this.standIns = standIns;
    this.simulation =
        Simulation.on(machine)
            .freeRunning(true)
            .timeLimit(Duration.ofSeconds(1))
            .otherKernels(this::standInFor)
            .build();
  }

  public Simulation simulation() {
    return simulation;
  }

  /** Adds a process, which faults know as {@code rank}. */
  public ProcessState add(ClientProcess client, int rank) {
    boolean forkedAfterInit =
        processes.stream()
            .anyMatch(other -> other.client.pid() == client.forkedFrom() && other.poisonsForks());
    var process = new ProcessState(this, client, rank, forkedAfterInit);
    processes.add(process);
    return process;
  }

  /** Every process so far, ended or not. */
  public List<ProcessState> processes() {
    return List.copyOf(processes);
  }

  /** The kernels that were launched and not run. */
  public List<String> skippedKernels() {
    return List.copyOf(skippedKernels);
  }

  /** The calls that were answered with NOT_SUPPORTED because the stand-in lacks them. */
  public List<String> unsupported() {
    return List.copyOf(unsupported);
  }

  /** What the user should change. */
  public List<String> advice() {
    return List.copyOf(advice);
  }

  /** Those that the simulator cannot see. */
  public List<Violation> violations() {
    return List.copyOf(violations);
  }

  public void report(Violation violation) {
    if (violations.stream().noneMatch(known -> known.stacks().equals(violation.stacks()))) {
      violations.add(violation);
    }
  }

  public void advise(String sentence) {
    advice.add(sentence);
  }

  void lacks(String call) {
    unsupported.add(call);
  }

  /** The stand-in that was given for a kernel, by its entry name or its plain name in C++. */
  Optional<KernelStandIn> given(String entry) {
    Matcher mangled = MANGLED.matcher(entry);
    String plain =
        mangled.matches()
            ? mangled
                .group(2)
                .substring(
                    0, Math.min(Integer.parseInt(mangled.group(1)), mangled.group(2).length()))
            : entry;
    return Optional.ofNullable(standIns.getOrDefault(entry, standIns.get(plain)));
  }

  private KernelStandIn standInFor(String entry) {
    return given(entry)
        .orElseGet(
            () -> {
              skippedKernels.add(entry);
              return KernelStandIn.NOTHING;
            });
  }

  /**
   * Catches up with what Linux has done without a word: ended a process, or closed the last
   * descriptor of an allocation. A call whose answer depends on those begins with this.
   */
  void catchUp(ProcessState caller) {
    for (ProcessState other : processes) {
      if (other != caller && !other.hasEnded() && other.client.isDying()) {
        other.end();
      }
    }
    closeAbandoned(Token::isAbandoned);
  }

  /** Notes that a real descriptor stands for an allocation. */
  void export(Token token, AttachedProcess.Detached file, CuMem.Location location) {
    synchronized (exports) {
      exports.put(token.name(), new Exported(token, file, location));
    }
  }

  /** Imports the allocation behind a real file, and says where it lies. */
  Optional<CuMem.Location> importFrom(String file, Consumer<AttachedProcess.Detached> importer) {
    synchronized (exports) {
      Optional<Exported> found = Optional.ofNullable(exports.get(file));
      found.ifPresent(exported -> importer.accept(exported.file));
      return found.map(Exported::location);
    }
  }

  /** Ends the simulation, once every process has ended. */
  public Report finish() {
    processes.forEach(ProcessState::end);
    closeAbandoned(_ -> true);
    return simulation.run();
  }

  private void closeAbandoned(Predicate<Token> isAbandoned) {
    synchronized (exports) {
      for (Exported exported : List.copyOf(exports.values())) {
        if (isAbandoned.test(exported.token)) {
          exports.remove(exported.token.name());
          exported.token.close();
          exported.file.close();
        }
      }
    }
  }
}
