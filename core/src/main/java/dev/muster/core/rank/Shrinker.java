package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.bootstrap.Survivors;
import dev.muster.core.context.Context;
import dev.muster.core.context.Family;
import dev.muster.core.context.Identity;
import dev.muster.core.context.Origin;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.wire.Secret;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Takes a survivor of a failed job into a smaller one. It needs nothing of the old job's sockets.
 */
record Shrinker(Session session, Context context, Joiner joiner) {
  private static final String STEP = "shrinking";

  Communicator shrink(Duration patience, OptionalInt leastRanks, Options options) {
    if (patience.isNegative()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the patience is " + patience,
          "Pass a time of 0 or more.");
    } else if (leastRanks.orElse(1) < 1) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the least number of ranks is " + leastRanks.getAsInt(),
          "Pass 1 or more.");
    }
    Origin origin =
        context
            .failure()
            .origin()
            .orElseThrow(
                () ->
                    misuse(
                        "the job has not failed",
                        "To leave ranks out of a healthy job, split it."));
    session.calls().react();
    JoinRequest old =
        session
            .request()
            .orElseThrow(
                () ->
                    misuse(
                        "the ranks come from initAll",
                        "Call initAll again with the devices that are left."));
    if (Survivors.blamed(origin, context.table()).get(context.rank())) {
      throw context.failure().exception();
    }

    Secret secret = new Secret(old.id());
    String generation = " of generation " + context.settings().generation();
    Optional<Survivors.Hosts> hosts =
        session
            .directory()
            .filter(_ -> context.table().nodes() > 1)
            .map(directory -> new Survivors.Hosts(directory, old.root().orElseThrow().port()));
    List<Integer> survivors =
        new Survivors(
                context,
                session.loop().departures().gone(),
                secret.derive("survivors" + generation),
                hosts,
                patience)
            .count(leastRanks);
    Identity identity = context.join().identity();
    JoinRequest request =
        new JoinRequest(
            secret.derive(survivors + generation),
            survivors.indexOf(context.rank()),
            survivors.size(),
            Settings.read(context.platform(), options, context.settings().cpu()),
            new Identity(identity.name(), List.of(), new Family()),
            hosts
                .filter(
                    _ -> survivors.stream().anyMatch(rank -> context.node().localRankOf(rank) < 0))
                .map(known -> known.rootOf(survivors.getFirst())),
            Optional.empty());
    try {
      return joiner.join(request);
    } catch (MusterException e) {
      // The caller has not been told the new numbers.
      throw new MusterException(Failures.among(survivors, e.failure(), STEP), e);
    }
  }

  private static MusterException misuse(String detail, String remedy) {
    return new MusterException(Result.INVALID_USAGE, STEP, detail, remedy);
  }
}
