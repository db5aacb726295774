package dev.muster.harness.process;

import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.probe.InjectedFault;
import dev.muster.harness.probe.TraceEvent;
import dev.muster.platform.Resource;
import java.util.List;
import java.util.Optional;

/**
 * What one process has to say of a run.
 *
 * @param outcomes one for each of its ranks
 * @param held its ledger
 * @param unclosed the communicators that its ranks' code left open, in words
 * @param injectedFaults the faults that struck in it
 * @param traceEvents its calls, if they were recorded
 */
public record ProcessReport(
    List<Outcome> outcomes,
    List<LedgerEntry> held,
    List<String> unclosed,
    List<InjectedFault> injectedFaults,
    List<TraceEvent> traceEvents) {
  /** Copies the lists. */
  public ProcessReport {
    outcomes = List.copyOf(outcomes);
    held = List.copyOf(held);
    unclosed = List.copyOf(unclosed);
    injectedFaults = List.copyOf(injectedFaults);
    traceEvents = List.copyOf(traceEvents);
  }

  /** The report of a process that said nothing: its ranks are unfinished. */
  public static ProcessReport silent(List<Integer> ranks) {
    return new ProcessReport(
        ranks.stream().map(rank -> Outcome.cutShort(rank, Outcome.Ending.UNFINISHED)).toList(),
        List.of(),
        List.of(),
        List.of(),
        List.of());
  }

  /**
   * Reads {@link #toJson}.
   *
   * @throws IllegalArgumentException if it is mangled, or of another version
   */
  public static ProcessReport fromJson(String json) {
    return ReportJson.read(json);
  }

  /** The report on one line, for another process. */
  public String toJson() {
    return ReportJson.write(this);
  }

  /** The report once the process is killed. The system has taken back all but its names. */
  public ProcessReport killed() {
    return new ProcessReport(
        outcomes.stream().map(ProcessReport::killed).toList(),
        held.stream().filter(entry -> entry.resource() == Resource.NAME).toList(),
        List.of(),
        injectedFaults,
        traceEvents);
  }

  /** Whether the process was killed. */
  public boolean wasKilled() {
    return outcomes.stream().anyMatch(rank -> rank.ending() == Outcome.Ending.KILLED);
  }

  private static Outcome killed(Outcome before) {
    return before.ending() == Outcome.Ending.WRONG || before.ending() == Outcome.Ending.ABSENT
        ? before
        : new Outcome(
            before.rank(), Outcome.Ending.KILLED, Optional.empty(), "", 0, before.joined());
  }
}
