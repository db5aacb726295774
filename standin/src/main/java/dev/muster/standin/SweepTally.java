package dev.muster.standin;

import dev.muster.harness.Breach;
import dev.muster.harness.sweep.Progress;
import dev.muster.standin.calls.ProgramSite;
import dev.muster.standin.client.Symbols;
import dev.muster.standin.run.CallFault;
import dev.muster.standin.run.Launch;
import dev.muster.standin.run.Observed;
import dev.muster.standin.run.Problem;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Judges a sweep's runs against its clean one, and keeps the first run that shows each cause. */
final class SweepTally {
  private static final class Cause {
    final ProgramSweepReport.Finding first;
    long runs;

    Cause(ProgramSweepReport.Finding first) {
      this.first = first;
    }
  }

  private final Program program;
  private final Observed clean;
  private final Set<Breach.Kind> ignored;
  private final long start = System.nanoTime();
  private final Symbols symbols = new Symbols();
  private final Map<String, Cause> causes = new LinkedHashMap<>();
  private final Map<Breach.Kind, Long> failedBy = new EnumMap<>(Breach.Kind.class);
  private final Set<String> skippedKernels = new TreeSet<>();
  private final Set<String> unsupported = new TreeSet<>();
  private final Set<String> notes = new LinkedHashSet<>();
  private long runs;
  private long failures;
  private long missed;

  SweepTally(Program program, Observed clean, Set<Breach.Kind> ignored) {
    this.program = program;
    this.clean = clean;
    this.ignored = ignored;
  }

  /** Judges the clean run, and says whether there is anything to sweep. */
  boolean addClean(Launch launch) {
    List<Problem> problems = new ArrayList<>(clean.problems());
    problems.removeIf(
        problem -> problem.kind() != Breach.Kind.HANG && ignored.contains(problem.kind()));
    if (!clean.succeeded() && launch.faults().isEmpty()) {
      problems.addAll(clean.crashes());
      if (problems.isEmpty()) {
        problems.add(
            new Problem(
                Breach.Kind.NEEDLESS_FAILURE, "the program fails without any fault", List.of()));
      }
    } else if (clean.points().stream().allMatch(point -> point.site().entry().errors().isEmpty())) {
      problems.add(
          new Problem(
              Breach.Kind.MISSED_FAULT,
              "the program made no call of CUDA or NVML that can fail",
              List.of()));
    }
    for (CallFault fault : clean.missed()) {
      problems.add(
          new Problem(Breach.Kind.MISSED_FAULT, "the call of " + fault + " never came", List.of()));
    }
    count(launch, clean, problems, List.of());
    return problems.isEmpty();
  }

  void add(Launch launch, ProgramSite site, Observed run) {
    List<Problem> problems = new ArrayList<>(run.problems());
    Set<String> usual =
        clean.crashes().stream().map(crash -> crash.cause(symbols)).collect(Collectors.toSet());
    run.crashes().stream()
        .filter(crash -> !usual.contains(crash.cause(symbols)))
        .forEach(problems::add);
    Map<String, Integer> excess = new HashMap<>();
    run.leaks().forEach(left -> excess.merge(left.key(), left.count(), Integer::sum));
    clean.leaks().forEach(left -> excess.merge(left.key(), -left.count(), Integer::sum));
    for (Observed.Left left : run.leaks()) {
      Integer more = excess.remove(left.key());
      if (more != null && more > 0) {
        problems.add(Problem.of(left, Math.min(more, left.count())));
      }
    }
    problems.removeIf(problem -> ignored.contains(problem.kind()));
    CallFault fault = launch.faults().getLast();
    missed += run.missed().contains(fault) ? 1 : 0;
    count(
        launch,
        run,
        problems,
        List.of(new Problem.Labelled("after " + fault.describe(), site.stack())));
  }

  Progress progress(double fraction) {
    return new Progress("faults", fraction, runs, failures);
  }

  ProgramSweepReport report(long points) {
    if (missed > 0) {
      notes.add(
          "In "
              + missed
              + " runs the fault did not strike, because the program's calls differ from run to run.");
    }
    return new ProgramSweepReport(
        points,
        runs,
        failures,
        failedBy.getOrDefault(Breach.Kind.HANG, 0L),
        failedBy.getOrDefault(Breach.Kind.LEAK, 0L),
        failedBy.getOrDefault(Breach.Kind.CRASH, 0L),
        clean.time().plusNanos(System.nanoTime() - start),
        causes.values().stream()
            .map(
                cause ->
                    new ProgramSweepReport.Finding(
                        cause.first.breach(),
                        cause.first.replay(),
                        cause.runs,
                        cause.first.output()))
            .toList(),
        List.copyOf(skippedKernels),
        List.copyOf(unsupported),
        List.copyOf(notes));
  }

  private void count(
      Launch launch, Observed run, List<Problem> problems, List<Problem.Labelled> fault) {
    runs++;
    failures += problems.isEmpty() ? 0 : 1;
    skippedKernels.addAll(run.skippedKernels());
    unsupported.addAll(run.unsupported());
    notes.addAll(run.advice());
    problems.stream()
        .map(Problem::kind)
        .distinct()
        .forEach(kind -> failedBy.merge(kind, 1L, Long::sum));
    Set<String> seen = new HashSet<>();
    for (Problem problem : problems) {
      if (seen.add(problem.cause(symbols))) {
        causes.computeIfAbsent(
                problem.cause(symbols), _ -> new Cause(finding(launch, run, problem, fault)))
            .runs++;
      }
    }
  }

  private ProgramSweepReport.Finding finding(
      Launch launch, Observed run, Problem problem, List<Problem.Labelled> fault) {
    var whole =
        new Problem(
            problem.kind(),
            problem.headline(),
            Stream.concat(problem.stacks().stream(), fault.stream()).toList());
    boolean hung = run.problems().stream().anyMatch(each -> each.kind() == Breach.Kind.HANG);
    return new ProgramSweepReport.Finding(
        whole.toBreach(symbols), program.replay(launch, hung), 1, run.output());
  }
}
