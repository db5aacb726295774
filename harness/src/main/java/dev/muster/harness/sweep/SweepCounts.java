package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.Excuse;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Counts verdicts, and keeps the first of each way to fail. */
final class SweepCounts {
  private final Map<String, TrialResult> firsts = new LinkedHashMap<>();
  private final Map<String, Long> occurrences = new HashMap<>();
  private final Map<Excuse, Long> excuses = new EnumMap<>(Excuse.class);
  private long runs;
  private long failures;
  private long hangs;
  private long leaks;

  void add(TrialResult verdict) {
    runs++;
    verdict.excuses().forEach(excuse -> excuses.merge(excuse, 1L, Long::sum));
    if (!verdict.failed()) {
      return;
    }
    failures++;
    hangs += verdict.has(Breach.Kind.HANG) || verdict.has(Breach.Kind.BLOCKED_OUTSIDE) ? 1 : 0;
    leaks += verdict.has(Breach.Kind.LEAK) ? 1 : 0;
    String signature = verdict.signature();
    if (firsts.size() < SweepReport.MAX_FINDINGS || verdict.endsTheSweep()) {
      firsts.putIfAbsent(signature, verdict);
    }
    if (firsts.containsKey(signature)) {
      occurrences.merge(signature, 1L, Long::sum);
    }
  }

  Progress progress(String stage, double fraction) {
    return new Progress(stage, fraction, runs, failures);
  }

  List<TrialResult> distinctFailures() {
    return List.copyOf(firsts.values());
  }

  long occurrences(TrialResult failure) {
    return occurrences.getOrDefault(failure.signature(), 0L);
  }

  SweepReport report(long points, Duration time, List<Finding> findings) {
    return new SweepReport(points, runs, failures, hangs, leaks, time, findings, excuses);
  }
}
