package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.cluster.Root;
import dev.muster.core.cluster.Survivors;
import dev.muster.core.control.Job;
import dev.muster.core.rendezvous.Secret;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Takes a survivor of a failed job into a smaller one. It needs nothing of the old job's sockets.
 */
record Shrinker(Session session, Joiner joiner) {
  static final String STEP = "shrinking";

  Communicator shrink(Duration patience, Options options) {
    Job job = session.job();
    Failure failure =
        job.failure()
            .orElseThrow(
                () ->
                    misuse(
                        "the job has not failed",
                        "To leave ranks out of a healthy job, split it."));
    UniqueId id =
        session
            .id()
            .orElseThrow(
                () ->
                    misuse(
                        "the ranks come from initAll",
                        "Call initAll again with the devices that are left."));
    int self = job.members().self();
    if (failure.culprit().equals(OptionalInt.of(self))) {
      throw job.exception();
    }
    Secret secret = new Secret(id);
    String generation = " of generation " + job.settings().generation();
    Optional<Cluster> cluster = session.cluster().filter(_ -> job.members().spansNodes());
    List<Integer> survivors =
        new Survivors(job, secret.derive("survivors" + generation), cluster, patience).count();
    Optional<Root> root =
        cluster
            .filter(_ -> survivors.stream().anyMatch(rank -> job.members().indexOf(rank) < 0))
            .map(
                old ->
                    new Root(
                        old.roster().address(old.roster().nodeOf(survivors.getFirst())),
                        old.root().port()));
    Ticket ticket =
        new Ticket(
            secret.derive(survivors + generation),
            survivors.indexOf(self),
            survivors.size(),
            Settings.read(job.platform(), options, job.settings().cpu()),
            root,
            Optional.empty());
    try {
      return joiner.join(ticket, Optional.empty(), _ -> {});
    } catch (MusterException e) {
      // The caller has not been told the new numbers.
      throw new MusterException(Failures.among(survivors, e.failure(), STEP), e);
    }
  }

  private static MusterException misuse(String detail, String remedy) {
    return new MusterException(Result.INVALID_USAGE, STEP, detail, remedy);
  }
}
