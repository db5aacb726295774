package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.probe.Passage;
import dev.muster.harness.process.Runner;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Runs trials and judges them. */
record Examiner(Runner runner, Set<Breach.Kind> ignored) {
  Verdict judge(Trial trial) {
    return judge(runner.run(trial));
  }

  Verdict judge(Run run) {
    return new Verdict(
        run.trial(),
        run.breaches().stream().filter(breach -> !ignored.contains(breach.kind())).toList(),
        run.excuses());
  }

  /** Also runs it a second time, to see that it goes the same way. */
  Verdict judgeAndRepeat(Run run) {
    Verdict verdict = judge(run);
    if (!runner.isSimulated()
        || verdict.endsTheSweep()
        || ignored.contains(Breach.Kind.NOT_DETERMINISTIC)) {
      return verdict;
    }
    Run again = runner.run(run.trial());
    if (again.traceHash().equals(run.traceHash()) && endings(again).equals(endings(run))) {
      return verdict;
    }
    return new Verdict(
        run.trial(),
        new Breach(
            Breach.Kind.NOT_DETERMINISTIC,
            "one seed gave two different runs"
                + whereTheyPart(run.passages(), again.passages())
                + "\nTake time, threads and randomness from the rank, and keep no state"
                + " between runs; or run freely, without replay."));
  }

  Optional<Examiner> withRanks(int ranks) {
    return runner.withRanks(ranks).map(smaller -> new Examiner(smaller, ignored));
  }

  private static List<String> endings(Run run) {
    return run.outcomes().stream().map(rank -> rank.label() + " at " + rank.endedNanos()).toList();
  }

  private static String whereTheyPart(List<Passage> first, List<Passage> second) {
    for (int i = 0; i < Math.min(first.size(), second.size()); i++) {
      Passage passage = first.get(i);
      if (!passage.equals(second.get(i))) {
        return "\nThey differ by %s %d of rank %d."
            .formatted(passage.point(), passage.nth(), passage.rank());
      }
    }
    return "";
  }
}
