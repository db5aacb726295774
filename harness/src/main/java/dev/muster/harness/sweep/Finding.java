package dev.muster.harness.sweep;

import dev.muster.Internal;
import dev.muster.harness.Breach;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import java.util.List;

/**
 * A way in which the job breaks a promise, shrunk to the fewest faults and ranks that show it.
 *
 * @param run the smallest run that shows it, with every detail recorded
 * @param breaches what was wrong with that run
 * @param replay a line that shows it again
 * @param occurrences how many runs of the sweep went wrong in this way
 */
public record Finding(Run run, List<Breach> breaches, String replay, long occurrences) {
  private static final int BREACHES_SHOWN = 4;

  /** Copies the list. */
  @Internal
  public Finding {
    breaches = List.copyOf(breaches);
  }

  /** The gravest breach's kind. */
  public Breach.Kind kind() {
    return breaches.getFirst().kind();
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    breaches.stream().limit(BREACHES_SHOWN).forEach(breach -> text.append(breach).append('\n'));
    if (breaches.size() > BREACHES_SHOWN) {
      text.append("and ").append(breaches.size() - BREACHES_SHOWN).append(" more\n");
    }
    run.outcomes().forEach(outcome -> text.append("  ").append(firstLine(outcome)).append('\n'));
    return text + "Seen in " + occurrences + " of the runs. Replay with: " + replay;
  }

  private static String firstLine(Outcome outcome) {
    return outcome.toString().lines().findFirst().orElse("");
  }
}
