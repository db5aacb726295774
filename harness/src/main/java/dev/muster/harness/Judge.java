package dev.muster.harness;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.harness.process.ProcessReport;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Holds a run to the promises. */
final class Judge {
  private Judge() {}

  static Run.Verdict verdict(Run run) {
    BlameCheck blame = new BlameCheck(run);
    List<Breach> breaches = new ArrayList<>(run.audit().breaches());
    boolean givenUp =
        breaches.stream()
            .anyMatch(b -> b.kind() == Breach.Kind.HANG || b.kind() == Breach.Kind.BLOCKED_OUTSIDE);
    for (ProcessReport process : run.processes()) {
      for (Outcome outcome : process.outcomes()) {
        if (outcome.ending() == Outcome.Ending.WRONG) {
          breaches.add(
              new Breach(
                  Breach.Kind.WRONG_RESULT, "rank " + outcome.rank() + ": " + outcome.message()));
        } else if (outcome.ending() == Outcome.Ending.UNFINISHED && !givenUp) {
          breaches.add(new Breach(Breach.Kind.HANG, "rank " + outcome.rank() + " never ended"));
          givenUp = true;
        }
      }
    }
    // A rank that is still running has had no chance to release anything or to name a culprit.
    if (!givenUp) {
      run.unclosed().forEach(comm -> breaches.add(new Breach(Breach.Kind.LEAK, comm)));
      run.leaks().forEach(held -> breaches.add(new Breach(Breach.Kind.LEAK, held.toString())));
      List<Breach> ofBlame = blame.breaches();
      breaches.addAll(
          silentBeforeJoin(run).map(advice -> withAdvice(ofBlame, advice)).orElse(ofBlame));
    }
    breaches.sort(Comparator.comparing(Breach::kind));
    return new Run.Verdict(List.copyOf(breaches), Collections.unmodifiableSet(blame.excuses()));
  }

  /** What to do if a join timed out on a rank whose own code had failed. */
  private static Optional<String> silentBeforeJoin(Run run) {
    List<Outcome> outcomes = run.outcomes();
    return outcomes.stream()
        .flatMap(outcome -> outcome.failure().stream())
        .filter(
            failure -> failure.code() == Result.TIMEOUT && failure.step().equals(Failure.JOINING))
        .flatMap(
            failure ->
                outcomes.stream()
                    .filter(other -> failure.culprit().equals(OptionalInt.of(other.rank()))))
        .filter(culprit -> culprit.ending() == Outcome.Ending.FAILED && culprit.failure().isEmpty())
        .findFirst()
        .map(
            culprit ->
                ("rank %d failed before it joined and told nobody, so its peers waited for the whole time-out. Report"
                        + " the failure to the peers: catch it, and call Backend.abortJoin (in a test, Rank.abortJoin) in place of the join. It failed with %s")
                    .formatted(culprit.rank(), culprit.message()));
  }

  /** The peers' own messages can only guess why a rank never came. */
  private static List<Breach> withAdvice(List<Breach> breaches, String advice) {
    return breaches.stream()
        .map(
            breach ->
                breach.kind() == Breach.Kind.SLOW_NOTICE
                    ? new Breach(breach.kind(), advice)
                    : breach)
        .distinct()
        .toList();
  }
}
