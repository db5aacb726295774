package dev.muster.cli.run;

import dev.muster.Link;
import dev.muster.Phase;
import dev.muster.Result;
import dev.muster.cli.job.JobScript;
import dev.muster.cli.job.JobSpec;
import dev.muster.harness.Breach;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.worker.Census;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A run, seen as a whole rather than rank by rank.
 *
 * @param censuses what real processes held after the warm-up round and after the last
 */
record RunSummary(JobSpec job, JobScript script, Run run, List<Census> censuses) {
  boolean isOk() {
    return run.succeeded() && breaches().isEmpty();
  }

  /** A failure with no fault behind it is the machine's doing, and the ranks tell of it already. */
  List<Breach> breaches() {
    return run.breaches().stream()
        .filter(
            breach ->
                breach.kind() != Breach.Kind.NEEDLESS_FAILURE || !run.injectedFaults().isEmpty())
        .toList();
  }

  /** The rank whose failure explains the others'. */
  Optional<Outcome> cause() {
    return cause(run);
  }

  static Optional<Outcome> cause(Run run) {
    return run.outcomes().stream()
        .filter(outcome -> !outcome.succeeded())
        .min(
            Comparator.comparingInt(
                outcome ->
                    outcome.failure().map(f -> f.code() == Result.REMOTE_ERROR ? 1 : 0).orElse(2)));
  }

  int restarts() {
    return run.processes().size() - run.layout().processCount();
  }

  List<Integer> ring() {
    return joined()
        .map(joined -> joined.ring().ranks())
        .filter(ring -> !ring.isEmpty())
        .findFirst()
        .orElse(List.of());
  }

  Optional<String> network() {
    return joined().findFirst().flatMap(Outcome.Joined::network);
  }

  boolean isRingDirect() {
    return joined().anyMatch(Outcome.Joined::ringDirect);
  }

  /** Each rank's links to the others. */
  List<Link> links() {
    return joined()
        .flatMap(joined -> joined.links().stream())
        .filter(link -> link.from() != link.to())
        .toList();
  }

  /** The phases of the rank whose bring-up took longest. */
  List<Phase> phases() {
    return joined()
        .map(Outcome.Joined::phases)
        .max(Comparator.comparing(RunSummary::total))
        .orElse(List.of());
  }

  static Duration total(List<Phase> phases) {
    return phases.stream().map(Phase::time).reduce(Duration.ZERO, Duration::plus);
  }

  private Stream<Outcome.Joined> joined() {
    return run.outcomes().stream().flatMap(outcome -> outcome.joined().stream());
  }
}
