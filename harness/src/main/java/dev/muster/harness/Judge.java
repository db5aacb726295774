package dev.muster.harness;

import dev.muster.harness.process.ProcessReport;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Holds a run to the promises. */
final class Judge {
  private Judge() {}

  static List<Breach> breaches(Run run) {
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
    // A rank that is still running has had no chance to release anything or to tell its story.
    if (!givenUp) {
      run.unclosed().forEach(comm -> breaches.add(new Breach(Breach.Kind.LEAK, comm)));
      run.leaks().forEach(held -> breaches.add(new Breach(Breach.Kind.LEAK, held.toString())));
      breaches.addAll(new BlameCheck(run).breaches());
    }
    breaches.sort(Comparator.comparing(Breach::kind));
    return List.copyOf(breaches);
  }
}
