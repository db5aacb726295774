package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.Excuse;
import dev.muster.harness.Trial;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** A trial, and the breaches that count against it. */
record TrialResult(Trial trial, List<Breach> breaches, Set<Excuse> excuses) {
  private static final Pattern NUMBERS = Pattern.compile("0x\\p{XDigit}+|\\p{XDigit}{8,}|\\d+");
  private static final int SIGNATURE_LENGTH = 160;

  TrialResult(Trial trial, Breach breach) {
    this(trial, List.of(breach), Set.of());
  }

  boolean failed() {
    return !breaches.isEmpty();
  }

  boolean has(Breach.Kind kind) {
    return breaches.stream().anyMatch(breach -> breach.kind() == kind);
  }

  /** Whether further runs could not be trusted, or would each wait for the watchdog. */
  boolean endsTheSweep() {
    return has(Breach.Kind.BLOCKED_OUTSIDE)
        || has(Breach.Kind.NOT_DETERMINISTIC)
        || has(Breach.Kind.MISSED_FAULT);
  }

  /** What failures with one cause have in common: the gravest breach, less its numbers. */
  String signature() {
    String line = breaches.getFirst().toString().lines().findFirst().orElse("");
    String general = NUMBERS.matcher(line).replaceAll("#");
    return general.substring(0, Math.min(general.length(), SIGNATURE_LENGTH));
  }
}
