package dev.muster.harness;

import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import dev.muster.harness.support.Frames;
import dev.muster.platform.Resource;
import dev.muster.sim.Hang;
import dev.muster.sim.Held;
import dev.muster.sim.Report;
import dev.muster.sim.Violation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads the simulator's report of a run, and holds its account of resources against the ledgers.
 */
final class SimulatorAudit {
  private static final int FRAMES_SHOWN = 6;

  private SimulatorAudit() {}

  static Audit audit(Report report, List<Breach> breaches, long calls) {
    return new Audit(
        breaches,
        report.names().stream().map(Held::detail).collect(Collectors.toSet()),
        report.traceHash(),
        calls);
  }

  /** The breaches in a report, given each process's own by its name. */
  static List<Breach> breaches(Report report, Map<String, ProcessReport> processes) {
    List<Breach> breaches = new ArrayList<>();
    report.hang().ifPresent(hang -> breaches.add(describe(hang)));
    for (Violation violation : report.violations()) {
      if (!followsFromRefusal(violation, processes)) {
        breaches.add(new Breach(Breach.Kind.VIOLATION, violation.toString()));
      }
    }
    for (Report.Uncaught uncaught : report.uncaught()) {
      breaches.add(
          new Breach(
              Breach.Kind.WRONG_RESULT,
              "%s of %s threw %s%s"
                  .formatted(
                      uncaught.thread(),
                      uncaught.process(),
                      uncaught.thrown(),
                      frames(List.of(uncaught.thrown().getStackTrace())))));
    }
    if (report.hang().isEmpty()) {
      processes.forEach((name, process) -> addUnlisted(report, name, process, breaches));
    }
    return breaches;
  }

  /**
   * An importer that is refused its close has let go as far as it can, and the owner cannot wait
   * for ever. If the importer touched the memory afterwards, that would be a violation of its own.
   */
  private static boolean followsFromRefusal(
      Violation violation, Map<String, ProcessReport> processes) {
    return violation.kind() == Violation.Kind.FREED_WHILE_OPEN
        && processes.entrySet().stream()
            .filter(
                importer ->
                    violation.message().contains("which " + importer.getKey() + " has open"))
            .flatMap(importer -> importer.getValue().held().stream())
            .anyMatch(held -> held.resource() == Resource.IPC_MAPPING && held.isRefused());
  }

  /** What a ledger lists is judged from there, with its stack. This finds what it has missed. */
  private static void addUnlisted(
      Report report, String name, ProcessReport process, List<Breach> breaches) {
    if (process.wasKilled()) {
      return;
    }
    List<Resource> listed = new ArrayList<>();
    process.held().forEach(entry -> listed.add(entry.resource()));
    for (Held held : Stream.concat(report.leaks().stream(), report.names().stream()).toList()) {
      if (held.process().equals(name) && !listed.remove(held.resource())) {
        breaches.add(new Breach(Breach.Kind.LEAK, held + ", which no ledger lists"));
      }
    }
  }

  private static Breach describe(Hang hang) {
    String waiters =
        hang.waiters().stream()
            .map(waiter -> "\n  " + waiter + frames(waiter.stack()))
            .collect(Collectors.joining());
    return switch (hang.kind()) {
      case DEADLOCK -> new Breach(Breach.Kind.HANG, "nothing can run" + waiters);
      case TIME_LIMIT -> new Breach(Breach.Kind.HANG, "the time limit has passed" + waiters);
      case CALL_LIMIT -> new Breach(Breach.Kind.HANG, "calls go on without end" + waiters);
      case BLOCKED_OUTSIDE ->
          new Breach(
              Breach.Kind.BLOCKED_OUTSIDE,
              "a thread waits or computes where the simulator cannot see it. Use the rank's"
                  + " threads, locks and executors, or run freely"
                  + waiters);
    };
  }

  private static String frames(List<StackTraceElement> stack) {
    return stack.stream()
        .filter(frame -> !Frames.isPlumbing(frame))
        .limit(FRAMES_SHOWN)
        .map(frame -> "\n      at " + Frames.text(frame))
        .collect(Collectors.joining());
  }
}
