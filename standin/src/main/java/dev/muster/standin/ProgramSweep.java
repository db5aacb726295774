package dev.muster.standin;

import dev.muster.harness.Breach;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.sweep.Progress;
import dev.muster.platform.NativeError;
import dev.muster.standin.calls.ProgramSite;
import dev.muster.standin.run.CallFault;
import dev.muster.standin.run.Launch;
import dev.muster.standin.run.Observed;
import dev.muster.standin.run.ProgramRunner;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Runs a program once to learn its calls, and then once for each fault at each of them. Calls are
 * told apart by rank, function, native stack and occurrence. It is immutable.
 *
 * <p>Under a fault a program may exit with any status. It may not hang, die of a signal, do
 * something undefined, or leave more behind than it does without one.
 */
public final class ProgramSweep {
  /** The kinds of fault that a program can be given. */
  public static final Set<FaultKind> KINDS =
      Set.of(FaultKind.ERROR, FaultKind.LASTING_ERROR, FaultKind.KILL, FaultKind.LOSE_GPU);

  /** A site is tried at its first few passes, and at its last. */
  private static final int FIRST_PASSES = 3;

  private static final Duration CLEAN_TIMEOUT = Duration.ofMinutes(5);
  private static final Duration LEAST_TIMEOUT = Duration.ofSeconds(5);
  private static final int TIMEOUT_FACTOR = 10;

  /** A run to make: a fault, and the site at which it strikes. */
  private record Trial(CallFault fault, ProgramSite site) {}

  private final Program program;
  private Set<FaultKind> kinds = Set.of(FaultKind.ERROR, FaultKind.KILL, FaultKind.LOSE_GPU);
  private Set<Breach.Kind> ignored = Set.of();
  private boolean exhaustive;
  private int stride = 1;
  private int jobs = 1;
  private Consumer<Progress> listener = _ -> {};

  ProgramSweep(Program program) {
    this.program = program;
  }

  /** Tries only these of {@link #KINDS}. The default is all but lasting errors. */
  public ProgramSweep kinds(Set<FaultKind> kinds) {
    Program.require(
        !kinds.isEmpty() && KINDS.containsAll(kinds),
        "A program can be given only error, lasting-error, kill and lose-gpu.");
    return edit(copy -> copy.kinds = Set.copyOf(kinds));
  }

  /** Lets breaches of these kinds pass. */
  public ProgramSweep ignoring(Breach.Kind... kinds) {
    return edit(copy -> copy.ignored = Set.copyOf(List.of(kinds)));
  }

  /**
   * Tries every kind at every pass of every site. Use it for an interpreter, whose calls share
   * their stacks. By default errors come at a site's first three passes and its last, and the rest
   * at its first.
   */
  public ProgramSweep exhaustive() {
    return edit(copy -> copy.exhaustive = true);
  }

  /** Tries only one point in so many. */
  public ProgramSweep stride(int stride) {
    Program.require(stride >= 1, "The stride is at least 1, not " + stride + ".");
    return edit(copy -> copy.stride = stride);
  }

  /** Makes so many runs at once. The default is 1, since runs may want the same ports and files. */
  public ProgramSweep jobs(int jobs) {
    Program.require(
        jobs >= 1 && jobs <= Program.MAX_RANKS,
        "From 1 to " + Program.MAX_RANKS + " runs can go on at once, not " + jobs + ".");
    return edit(copy -> copy.jobs = jobs);
  }

  /** Tells a listener of the progress after each run, on the thread that called {@link #run}. */
  public ProgramSweep progress(Consumer<Progress> listener) {
    return edit(copy -> copy.listener = listener);
  }

  /**
   * Makes the runs. A run has the program's time-out, or else ten times the first run's time and at
   * least five seconds.
   *
   * @throws IllegalArgumentException if the program cannot be started
   * @throws CancellationException if the thread is interrupted
   */
  public ProgramSweepReport run() {
    Launch given = program.launch();
    Launch first = given.with(List.of(), given.timeout().orElse(CLEAN_TIMEOUT));
    Observed clean = ProgramRunner.run(first);
    var tally = new SweepTally(program, clean, ignored);
    if (!tally.addClean(first)) {
      return tally.report(0);
    }
    Duration scaled = Duration.ofSeconds(clean.time().multipliedBy(TIMEOUT_FACTOR).toSeconds() + 1);
    Duration limit =
        given.timeout().orElse(scaled.compareTo(LEAST_TIMEOUT) > 0 ? scaled : LEAST_TIMEOUT);
    List<List<Trial>> points = points(clean);
    List<Trial> trials = points.stream().flatMap(List::stream).toList();
    ExecutorService pool = Executors.newFixedThreadPool(jobs);
    try {
      Deque<Future<Observed>> runs = new ArrayDeque<>();
      trials.forEach(
          trial ->
              runs.add(
                  pool.submit(() -> ProgramRunner.run(given.with(List.of(trial.fault), limit)))));
      for (Trial trial : trials) {
        tally.add(given.with(List.of(trial.fault), limit), trial.site, runs.remove().get());
        listener.accept(tally.progress(1 - (double) runs.size() / trials.size()));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the sweep was interrupted");
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    } finally {
      pool.shutdownNow();
      pool.close();
    }
    return tally.report(points.size());
  }

  /** The trials at each point that is to be tried. */
  private List<List<Trial>> points(Observed clean) {
    List<List<Trial>> points = new ArrayList<>();
    for (Observed.Point point : clean.points()) {
      IntStream.rangeClosed(1, point.passes())
          .filter(nth -> exhaustive || nth <= FIRST_PASSES || nth == point.passes())
          .mapToObj(nth -> trials(point, nth))
          .filter(trials -> !trials.isEmpty())
          .forEach(points::add);
    }
    return IntStream.range(0, points.size())
        .filter(index -> index % stride == 0)
        .mapToObj(points::get)
        .toList();
  }

  private List<Trial> trials(Observed.Point point, int nth) {
    Function<Effect, CallFault> here =
        effect -> CallFault.at(point.rank(), point.site(), nth, effect);
    List<NativeError> errors = point.site().entry().errors();
    boolean all = (exhaustive || nth == 1) && !errors.isEmpty();
    List<CallFault> faults = new ArrayList<>();
    for (NativeError error : errors) {
      CallFault once = here.apply(Effect.fail(error));
      if (kinds.contains(FaultKind.ERROR)) {
        faults.add(once);
      }
      if (all && kinds.contains(FaultKind.LASTING_ERROR)) {
        faults.add(new CallFault(once.call(), once.stack(), once.fault().fromThenOn()));
      }
    }
    if (all && kinds.contains(FaultKind.KILL)) {
      faults.add(here.apply(Effect.kill()));
    }
    if (all && kinds.contains(FaultKind.LOSE_GPU)) {
      faults.add(here.apply(Effect.loseGpu()));
    }
    return faults.stream().map(fault -> new Trial(fault, point.site())).toList();
  }

  private ProgramSweep edit(Consumer<ProgramSweep> change) {
    var copy = new ProgramSweep(program);
    copy.kinds = kinds;
    copy.ignored = ignored;
    copy.exhaustive = exhaustive;
    copy.stride = stride;
    copy.jobs = jobs;
    copy.listener = listener;
    change.accept(copy);
    return copy;
  }
}
