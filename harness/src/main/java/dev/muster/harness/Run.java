package dev.muster.harness;

import dev.muster.Internal;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.InjectedFault;
import dev.muster.harness.probe.TraceEvent;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import dev.muster.platform.Resource;
import java.io.IOException;
import java.io.Writer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * All that is known of one run of a job.
 *
 * @param trial its seed and faults
 * @param layout its ranks and processes
 * @param timeout the job's time-out
 * @param processes each process's report. A replacement's follows that of the one it replaces
 * @param audit what the world beneath the ranks has to say
 */
public record Run(
    Trial trial,
    Layout layout,
    Duration timeout,
    @Internal List<ProcessReport> processes,
    @Internal Audit audit) {
  /** What the judge makes of a run. */
  @Internal
  public record Verdict(List<Breach> breaches, Set<Excuse> excuses) {}

  /** Copies the list. */
  @Internal
  public Run {
    processes = List.copyOf(processes);
  }

  /** How each rank ended, by rank; for one that was restarted, how it ended last. */
  public List<Outcome> outcomes() {
    Map<Integer, Outcome> last = new TreeMap<>();
    all(ProcessReport::outcomes).forEach(outcome -> last.put(outcome.rank(), outcome));
    return List.copyOf(last.values());
  }

  /**
   * How one rank ended.
   *
   * @throws IndexOutOfBoundsException if the job has no such rank
   */
  public Outcome outcome(int rank) {
    return outcomes().get(rank);
  }

  /** Whether every rank's code returned. */
  public boolean succeeded() {
    return outcomes().stream().allMatch(Outcome::succeeded);
  }

  /**
   * What is still held although nobody tried to release it, nor was killed. A communicator that was
   * left open is among the {@link #breaches} instead, since closing the backend releases it.
   */
  public List<LedgerEntry> leaks() {
    return remaining(false).filter(held -> !held.isRefused()).toList();
  }

  /** What is still held because the system refused to release it. */
  public List<LedgerEntry> refused() {
    return remaining(false).filter(LedgerEntry::isRefused).toList();
  }

  /** The names that killed processes left, which the next job is to remove. */
  public List<LedgerEntry> orphans() {
    return remaining(true).toList();
  }

  /** The faults that struck, in order. */
  @Internal
  public List<InjectedFault> injectedFaults() {
    return all(ProcessReport::injectedFaults)
        .sorted(Comparator.comparingLong(InjectedFault::nanos))
        .toList();
  }

  /** The faults whose point was never reached. */
  public List<Fault> missedFaults() {
    List<Fault> struck = injectedFaults().stream().map(InjectedFault::fault).toList();
    return trial.faults().stream().filter(fault -> !struck.contains(fault)).toList();
  }

  /** The recorded calls and named points, process by process. */
  @Internal
  public List<TraceEvent> traceEvents() {
    return all(ProcessReport::traceEvents).toList();
  }

  /** A digest of all that happened, which one seed repeats. Empty if real or free-running. */
  public String traceHash() {
    return audit.traceHash();
  }

  /** The promises that the run broke; none if all is well, even if ranks failed. */
  public List<Breach> breaches() {
    return verdict().breaches();
  }

  /** The cases in which the judge let a rank's account pass because it could not know better. */
  public Set<Excuse> excuses() {
    return verdict().excuses();
  }

  /** {@link #breaches} and {@link #excuses} for the work of one. */
  @Internal
  public Verdict verdict() {
    return Judge.verdict(this);
  }

  /** Writes the recorded calls as a timeline that Perfetto opens, with a lane for each rank. */
  public void writeTrace(Writer out) throws IOException {
    PerfettoTrace.write(this, out);
  }

  /** The outcomes and the breaches, for a person. */
  @Override
  public String toString() {
    return Stream.concat(breaches().stream(), outcomes().stream())
        .map(Object::toString)
        .collect(Collectors.joining("\n"));
  }

  /** The same run, in which these breaches were found too. */
  @Internal
  public Run with(List<Breach> more) {
    List<Breach> all = Stream.concat(audit.breaches().stream(), more.stream()).toList();
    return new Run(
        trial,
        layout,
        timeout,
        processes,
        new Audit(all, audit.names(), audit.traceHash(), audit.calls()));
  }

  List<String> unclosed() {
    return all(ProcessReport::unclosed).toList();
  }

  private Stream<LedgerEntry> remaining(boolean ofKilled) {
    return processes.stream()
        .filter(process -> process.wasKilled() == ofKilled)
        .flatMap(process -> process.held().stream())
        .filter(held -> held.resource() != Resource.NAME || audit.names().contains(held.handle()));
  }

  private <T> Stream<T> all(Function<ProcessReport, List<T>> part) {
    return processes.stream().flatMap(process -> part.apply(process).stream());
  }
}
