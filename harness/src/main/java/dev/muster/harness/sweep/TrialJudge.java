package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.probe.TraceEvent;
import dev.muster.harness.process.Runner;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Runs trials and judges them. */
record TrialJudge(Runner runner, Set<Breach.Kind> ignored) {
  TrialResult judge(Trial trial) {
    return judge(runner.run(trial));
  }

  TrialResult judge(Run run) {
    Run.Verdict verdict = run.verdict();
    return new TrialResult(
        run.trial(),
        verdict.breaches().stream().filter(breach -> !ignored.contains(breach.kind())).toList(),
        verdict.excuses());
  }

  /** Also runs it a second time, to see that it goes the same way. */
  TrialResult judgeAndRepeat(Run run) {
    TrialResult verdict = judge(run);
    if (!runner.isSimulated()
        || verdict.endsTheSweep()
        || ignored.contains(Breach.Kind.NOT_DETERMINISTIC)) {
      return verdict;
    }
    Run again = runner.run(run.trial());
    if (again.traceHash().equals(run.traceHash()) && endings(again).equals(endings(run))) {
      return verdict;
    }
    return new TrialResult(
        run.trial(),
        new Breach(
            Breach.Kind.NOT_DETERMINISTIC,
            "one seed gave two different runs"
                + whereTheyPart(run.traceEvents(), again.traceEvents())
                + "\nTake time, threads and randomness from the rank, and keep no state"
                + " between runs; or run freely, without replay."));
  }

  Optional<TrialJudge> withRanks(int ranks) {
    return runner.withRanks(ranks).map(smaller -> new TrialJudge(smaller, ignored));
  }

  private static List<String> endings(Run run) {
    return run.outcomes().stream().map(rank -> rank.label() + " at " + rank.endedNanos()).toList();
  }

  private static String whereTheyPart(List<TraceEvent> first, List<TraceEvent> second) {
    for (int i = 0; i < Math.min(first.size(), second.size()); i++) {
      TraceEvent traceEvent = first.get(i);
      if (!traceEvent.equals(second.get(i))) {
        return "\nThey differ by %s %d of rank %d."
            .formatted(traceEvent.point(), traceEvent.nth(), traceEvent.rank());
      }
    }
    return "";
  }
}
