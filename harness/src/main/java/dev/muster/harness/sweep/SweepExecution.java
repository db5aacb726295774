package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.probe.InjectedFault;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** One sweep under way. Each piece of work follows from the seed and its own number alone. */
final class SweepExecution {
  private record Recording(TrialResult verdict, List<Point> points, List<Fault> missed) {}

  private static final int LEAST_SIMULATED_RECORDINGS = 4;
  private static final int LEAST_SECOND_FAULTS_PER_FIRST = 8;
  private static final int MOST_EXPLORED_FAULTS = 3;
  private static final int REPEAT_ONE_IN = 100;

  private final SweepSettings settings;
  private final OrderedExecutor workers;
  private final TrialJudge trialJudge;
  private final FaultCatalog catalog;
  private final SweepCounts tally = new SweepCounts();
  // For each point, the seeds under which a clean run passes it.
  private final Map<Point, List<Long>> seeds = new LinkedHashMap<>();
  private final List<Point> points = new ArrayList<>();
  private double share = 1;
  private boolean stopped;

  SweepExecution(SweepSettings settings, OrderedExecutor workers) {
    this.settings = settings;
    this.workers = workers;
    this.trialJudge = new TrialJudge(settings.runner, settings.ignored);
    this.catalog = new FaultCatalog(settings.runner.layout(), settings.runner.timeout());
  }

  SweepReport run() {
    long start = System.nanoTime();
    recordCleanRuns();
    share = settings.exhaustive ? 1 : shareThatFits();
    int visited = settings.schedules == 0 ? 0 : Math.ceilDiv(points.size(), settings.stride);
    stage("single faults", visited, index -> singleFaults(index * settings.stride));
    int perFirst =
        Math.max(LEAST_SECOND_FAULTS_PER_FIRST, settings.secondFaults / Math.max(1, points.size()));
    stage(
        "second faults",
        Math.ceilDiv(settings.secondFaults, perFirst),
        index -> secondFaults(index, perFirst));
    stage("exploring", settings.explored, this::explore);
    List<Finding> findings = shrink();
    return tally.report(
        settings.schedules == 0 || settings.stride == 1 ? points.size() : visited,
        Duration.ofNanos(System.nanoTime() - start),
        findings);
  }

  private void recordCleanRuns() {
    int least = settings.runner.isSimulated() ? LEAST_SIMULATED_RECORDINGS : 1;
    List<TrialResult> verdicts = new ArrayList<>();
    List<Fault> missed = new ArrayList<>(settings.always);
    workers.forEach(
        Math.max(least, settings.schedules),
        index -> {
          Run run = settings.runner.run(trial(settings.seed + index, Detail.CALLS, List.of()));
          return new Recording(
              trialJudge.judgeAndRepeat(run),
              Point.among(run.traceEvents(), settings.ownCallsOnly),
              run.missedFaults());
        },
        recording -> {
          long seed = recording.verdict().trial().seed();
          for (Point point : new LinkedHashSet<>(recording.points())) {
            seeds.computeIfAbsent(point, _ -> new ArrayList<>()).add(seed);
          }
          verdicts.add(recording.verdict());
          missed.retainAll(recording.missed());
          // Faults would only bury what is wrong without them.
          stopped |= recording.verdict().failed();
          return !stopped;
        });
    if (!stopped && !missed.isEmpty() && !settings.ignored.contains(Breach.Kind.MISSED_FAULT)) {
      Breach breach =
          new Breach(
              Breach.Kind.MISSED_FAULT,
              "the ranks never reached " + missed + "; check the point's name and count");
      verdicts.replaceAll(verdict -> new TrialResult(verdict.trial(), breach));
    }
    count(verdicts);
    points.addAll(seeds.keySet());
  }

  /** Each fault takes the next schedules in turn, so that even one each covers them all. */
  private List<TrialResult> singleFaults(int index) {
    Point point = points.get(index);
    List<Long> passing = seedsOf(point);
    List<TrialResult> verdicts = new ArrayList<>();
    int turn = index;
    for (Fault fault : thinned(point, random(0, index))) {
      for (int i = 0; i < Math.min(settings.schedules, passing.size()); i++) {
        long seed = passing.get(turn++ % passing.size());
        verdicts.add(trialJudge.judge(trial(seed, Detail.LEDGER, List.of(fault))));
        if (stops(verdicts.getLast())) {
          return verdicts;
        }
      }
    }
    return verdicts;
  }

  private List<Fault> thinned(Point point, SplittableRandom random) {
    List<Fault> faults = new ArrayList<>();
    for (FaultKind kind : settings.kinds) {
      if (isNeverThinned(point, kind) || random.nextDouble() < share) {
        faults.addAll(catalog.at(point, kind));
      }
    }
    return faults;
  }

  private double shareThatFits() {
    long all = 0;
    for (Point point : points) {
      for (FaultKind kind : settings.kinds) {
        all += isNeverThinned(point, kind) ? 0 : catalog.at(point, kind).size();
      }
    }
    return (double) Sweep.THINNED_RUNS / Math.max(1, all);
  }

  /** To the others, a kill at a private call is the same as one at the thread's next call. */
  private boolean isNeverThinned(Point point, FaultKind kind) {
    return seedsOf(point).getFirst() == settings.seed
        && (kind == FaultKind.ERROR
            || kind == FaultKind.ARRIVAL
            || (kind == FaultKind.KILL && !point.isPrivate()));
  }

  private List<TrialResult> secondFaults(int index, int most) {
    SplittableRandom random = random(1, index);
    // Most faults are survived, and leave nothing to clean up: look for one that is not.
    List<TrialResult> verdicts = new ArrayList<>();
    for (int attempt = 0; attempt < most && !points.isEmpty(); attempt++) {
      Point point = pick(points, random);
      List<Fault> firsts = catalog.at(point, settings.kinds);
      if (firsts.isEmpty()) {
        continue;
      }
      Fault first = pick(firsts, random);
      long seed = pick(seedsOf(point), random);
      Run run = settings.runner.run(trial(seed, Detail.CALLS, List.of(first)));
      verdicts.add(trialJudge.judge(run));
      if (verdicts.getLast().failed()) {
        break;
      } else if (!run.succeeded()) {
        List<Fault> seconds = duringCleanUp(run, first);
        while (verdicts.size() < most && !seconds.isEmpty() && !stops(verdicts.getLast())) {
          Fault second = seconds.remove(random.nextInt(seconds.size()));
          verdicts.add(trialJudge.judge(trial(seed, Detail.LEDGER, List.of(first, second))));
        }
        break;
      }
    }
    return verdicts;
  }

  private List<Fault> duringCleanUp(Run run, Fault first) {
    long struck =
        run.injectedFaults().stream()
            .filter(injected -> injected.fault().equals(first))
            .mapToLong(InjectedFault::nanos)
            .findAny()
            .orElse(Long.MAX_VALUE);
    List<Fault> faults = new ArrayList<>();
    for (Point point :
        Point.among(
            run.traceEvents().stream().filter(pass -> pass.startNanos() >= struck).toList(),
            settings.ownCallsOnly)) {
      if (!point.equals(new Point(first.rank(), first.point(), first.nth(), first.own()))) {
        faults.addAll(catalog.at(point, settings.kinds));
      }
    }
    return faults;
  }

  private List<TrialResult> explore(int index) {
    SplittableRandom random = random(2, index);
    Set<FaultKind> kinds = EnumSet.noneOf(FaultKind.class);
    for (FaultKind kind : settings.kinds) {
      if (random.nextBoolean()) {
        kinds.add(kind);
      }
    }
    List<Fault> faults = new ArrayList<>();
    for (int left = random.nextInt(MOST_EXPLORED_FAULTS + 1); left > 0; left--) {
      List<Fault> applicable =
          points.isEmpty() ? List.of() : catalog.at(pick(points, random), kinds);
      if (!applicable.isEmpty()) {
        faults.add(pick(applicable, random));
      }
    }
    // An odd seed is a PCT schedule, which three runs in four get.
    long seed = random.nextLong(1L << 40) | (random.nextBoolean() ? 1 : 0);
    Run run = settings.runner.run(trial(seed, Detail.LEDGER, faults));
    return List.of(
        index % REPEAT_ONE_IN == 0 ? trialJudge.judgeAndRepeat(run) : trialJudge.judge(run));
  }

  private List<Finding> shrink() {
    List<TrialResult> failures = tally.distinctFailures();
    List<Finding> findings = new ArrayList<>();
    workers.forEach(
        failures.size(),
        index ->
            FailureMinimizer.shrink(
                trialJudge,
                settings.always,
                failures.get(index),
                tally.occurrences(failures.get(index))),
        finding -> {
          findings.add(finding);
          settings.listener.accept(
              tally.progress("shrinking", (double) findings.size() / failures.size()));
          return true;
        });
    return findings;
  }

  private void stage(String name, int pieces, IntFunction<List<TrialResult>> work) {
    long[] done = {0};
    workers.forEach(
        stopped ? 0 : pieces,
        work,
        verdicts -> {
          count(verdicts);
          if (100 * done[0] / pieces != 100 * ++done[0] / pieces) {
            settings.listener.accept(tally.progress(name, (double) done[0] / pieces));
          }
          return !stopped;
        });
  }

  private void count(List<TrialResult> verdicts) {
    for (TrialResult verdict : verdicts) {
      tally.add(verdict);
      stopped |= stops(verdict);
    }
  }

  private boolean stops(TrialResult verdict) {
    return verdict.endsTheSweep() || (settings.stopAtFirst && verdict.failed());
  }

  private Trial trial(long seed, Detail detail, List<Fault> faults) {
    return new Trial(
        seed, Stream.concat(settings.always.stream(), faults.stream()).distinct().toList(), detail);
  }

  private List<Long> seedsOf(Point point) {
    return seeds.getOrDefault(point, List.of());
  }

  private SplittableRandom random(long stage, int index) {
    return new SplittableRandom(
        new SplittableRandom(settings.seed).nextLong() + (stage << 32) + index);
  }

  private static <T> T pick(List<T> choices, SplittableRandom random) {
    return choices.get(random.nextInt(choices.size()));
  }
}
