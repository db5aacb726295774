package dev.muster.harness.sweep;

import dev.muster.Internal;
import dev.muster.harness.Breach;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.Runner;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Tries to make a job break a promise. Immutable: each setter returns a copy, or throws {@link
 * IllegalArgumentException} for a number out of range or a fault that cannot happen to the job.
 *
 * <ol>
 *   <li>It records clean runs under several schedules.
 *   <li>It repeats them with each fault that applies, at each call of each rank.
 *   <li>It adds a second fault during the clean-up of a first.
 *   <li>It explores: random schedules, with up to three faults of a random few kinds.
 * </ol>
 */
public final class Sweep {
  /** The most runs that a setter may ask for. */
  public static final int MAX_RUNS = 1_000_000_000;

  /** The most schedules for each fault. */
  public static final int MAX_SCHEDULES = 1_000;

  static final int THINNED_RUNS = 5_000;

  private static final int DEFAULT_SIMULATED_EXTRA_RUNS = 500;

  private final SweepSettings settings;

  private Sweep(SweepSettings settings) {
    this.settings = settings;
  }

  /**
   * The default sweep of a job: all of its kinds of fault, and the last two stages if simulated.
   */
  public static Sweep of(Scenario scenario) {
    return over(scenario.runner());
  }

  /** As {@link #of}, for a job that may be of real processes. */
  @Internal
  public static Sweep over(Runner runner) {
    SweepSettings settings = new SweepSettings(runner);
    if (runner.isSimulated()) {
      settings.secondFaults = DEFAULT_SIMULATED_EXTRA_RUNS;
      settings.explored = DEFAULT_SIMULATED_EXTRA_RUNS;
      settings.threads = Runtime.getRuntime().availableProcessors();
    }
    return new Sweep(settings);
  }

  /** Sets the seed from which all schedules and choices follow. By default 0. */
  public Sweep seed(long seed) {
    return with(copy -> copy.seed = seed);
  }

  /** Tries each single fault under this many schedules; with 0, skips them. By default 1. */
  public Sweep schedules(int schedules) {
    require("schedules", schedules, 0, MAX_SCHEDULES);
    return with(copy -> copy.schedules = schedules);
  }

  /**
   * Tries only these kinds of fault, in place of any given before.
   *
   * @throws IllegalArgumentException for a kind that cannot happen to the job. {@code LOSE_GPU}
   *     needs GPUs; {@code RESET}, {@code PARTITION} and {@code LOSE_HOST} need several hosts; and
   *     a job with restarts has only {@code SHORT}, {@code DELAY}, {@code KILL} and {@code
   *     TERMINATE}
   */
  public Sweep kinds(Set<FaultKind> kinds) {
    Set<FaultKind> possible = settings.runner.faultKinds();
    Set<FaultKind> chosen = EnumSet.noneOf(FaultKind.class);
    chosen.addAll(kinds);
    for (FaultKind kind : chosen) {
      if (!possible.contains(kind)) {
        throw new IllegalArgumentException(
            kind + " is no kind of fault for this job; choose from " + possible);
      }
    }
    return with(copy -> copy.kinds = chosen);
  }

  /**
   * Adds these faults to every run, beneath the sweep's own. One that strikes in none of the
   * recorded runs fails the sweep, as {@link Breach.Kind#MISSED_FAULT}.
   */
  public Sweep always(List<Fault> faults) {
    settings.runner.requirePossible(Trial.of(0, faults));
    List<Fault> all = Stream.concat(settings.always.stream(), faults.stream()).distinct().toList();
    return with(copy -> copy.always = all);
  }

  /**
   * Tries every kind of fault at every call, however many runs that takes. By default that holds
   * for the errors, kills and arrivals of the first clean run, and the rest is thinned evenly to
   * about 5,000 runs for each schedule.
   */
  public Sweep exhaustive() {
    return with(copy -> copy.exhaustive = true);
  }

  /**
   * Puts faults only at the ranks' start, their named points and the calls that their code makes
   * itself. The calls that Muster makes for them are left alone, so the sweep is far shorter.
   */
  public Sweep ownCallsOnly() {
    return with(copy -> copy.ownCallsOnly = true);
  }

  /** Tries single faults at only one point in so many, for a quick look. */
  public Sweep stride(int points) {
    require("the stride", points, 1, MAX_RUNS);
    return with(copy -> copy.stride = points);
  }

  /** Makes up to about this many runs with a second fault. By default 500, if simulated. */
  public Sweep secondFaults(int runs) {
    require("runs with a second fault", runs, 0, MAX_RUNS);
    return with(copy -> copy.secondFaults = runs);
  }

  /** Explores for this many runs. By default 500, if simulated. */
  public Sweep explore(int runs) {
    require("explored runs", runs, 0, MAX_RUNS);
    return with(copy -> copy.explored = runs);
  }

  /**
   * Lets these breaches pass too, for code that does not make those promises.
   *
   * @throws IllegalArgumentException if that leaves nothing to look for
   */
  public Sweep ignoring(Breach.Kind... kinds) {
    Set<Breach.Kind> ignored = EnumSet.noneOf(Breach.Kind.class);
    ignored.addAll(settings.ignored);
    ignored.addAll(List.of(kinds));
    if (ignored.containsAll(EnumSet.complementOf(EnumSet.of(Breach.Kind.MISSED_FAULT)))) {
      throw new IllegalArgumentException("the sweep would ignore every kind of breach");
    }
    return with(copy -> copy.ignored = ignored);
  }

  /** Is {@link #ignoring} every kind of breach but this one and {@code MISSED_FAULT}. */
  public Sweep only(Breach.Kind kind) {
    return ignoring(
        EnumSet.complementOf(EnumSet.of(kind, Breach.Kind.MISSED_FAULT))
            .toArray(Breach.Kind[]::new));
  }

  /** Ends at the first run that fails. */
  public Sweep stopAtFirstFailure() {
    return with(copy -> copy.stopAtFirst = true);
  }

  /** Makes this many simulated runs at once, with the same results. By default one on each core. */
  public Sweep threads(int threads) {
    require("threads", threads, 1, 4096);
    return with(copy -> copy.threads = settings.runner.isSimulated() ? threads : 1);
  }

  /** Tells a listener how far the sweep has got, on the thread that runs it, at each per cent. */
  public Sweep progress(Consumer<Progress> listener) {
    Objects.requireNonNull(listener, "listener");
    return with(copy -> copy.listener = listener);
  }

  /**
   * Runs the sweep.
   *
   * @throws java.util.concurrent.CancellationException on an interrupt, which stays set
   */
  public SweepReport run() {
    try (Runner _ = settings.runner;
        OrderedExecutor workers = new OrderedExecutor(settings.threads)) {
      return new SweepExecution(settings, workers).run();
    }
  }

  private Sweep with(Consumer<SweepSettings> change) {
    SweepSettings copy = settings.copy();
    change.accept(copy);
    return new Sweep(copy);
  }

  private static void require(String what, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          what + " must be from " + least + " to " + most + ", not " + value);
    }
  }
}
