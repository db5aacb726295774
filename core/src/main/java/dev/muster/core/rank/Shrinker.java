package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.bootstrap.Survivors;
import dev.muster.core.context.Context;
import dev.muster.core.context.Family;
import dev.muster.core.context.Identity;
import dev.muster.core.context.Origin;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.wire.Secret;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Takes some ranks of a job into a smaller one. It needs nothing of the old job's sockets. */
final class Shrinker {
  private static final String STEP = "shrinking";

  private final Session session;
  private final Context context;
  private final Joiner joiner;

  /** How often each set of ranks has gone on by itself. Only they can agree on a count. */
  private final Map<List<Integer>, Integer> rounds = new HashMap<>();

  Shrinker(Session session, Context context, Joiner joiner) {
    this.session = session;
    this.context = context;
    this.joiner = joiner;
  }

  Communicator without(Set<Integer> excluded, Options options) {
    List<Integer> ranks =
        IntStream.range(0, context.size())
            .boxed()
            .filter(rank -> !excluded.contains(rank))
            .toList();
    if (ranks.size() + excluded.size() != context.size() || excluded.contains(context.rank())) {
      throw new MusterException(
          Result.INVALID_RANK,
          STEP,
          "rank " + context.rank() + " would exclude " + new TreeSet<>(excluded),
          "Exclude only other ranks, from 0 to " + (context.size() - 1) + ".");
    }
    JoinRequest old = request();
    if (context.failure().hasFailed()) {
      session.calls().react();
    }
    for (int rank : ranks) {
      if (session.loop().departures().hasDied(rank)) {
        throw new MusterException(Failures.death(rank, STEP), null);
      }
    }
    return join(old, ranks, " in round " + rounds.merge(ranks, 1, Integer::sum), options);
  }

  Communicator shrink(Duration limit, OptionalInt leastRanks, Options options) {
    if (limit.isNegative()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the time to wait is " + limit,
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
    JoinRequest old = request();
    if (Survivors.blamed(origin, context.table()).get(context.rank())) {
      throw context.failure().exception();
    }
    Supplier<BitSet> gone = session.loop().departures()::gone;
    List<Integer> survivors =
        new Survivors(context, gone, derive(old, "survivors"), hosts(old), limit).count(leastRanks);
    return join(old, survivors, "", options);
  }

  private Communicator join(
      JoinRequest old, List<Integer> ranks, String occasion, Options options) {
    JoinRequest request =
        new JoinRequest(
            derive(old, ranks + occasion),
            ranks.indexOf(context.rank()),
            ranks.size(),
            Settings.read(context.platform(), options, context.settings().cpu()),
            new Identity(context.join().identity().name(), List.of(), new Family()),
            hosts(old)
                .filter(_ -> ranks.stream().anyMatch(rank -> context.node().localRankOf(rank) < 0))
                .map(known -> known.rootOf(ranks.getFirst())),
            Optional.empty());
    try {
      return joiner.join(request);
    } catch (MusterException e) {
      // The caller has not been told the new numbers.
      throw new MusterException(Failures.among(ranks, e.failure(), STEP), e);
    }
  }

  private JoinRequest request() {
    return session
        .request()
        .orElseThrow(
            () ->
                misuse(
                    "the ranks come from initAll",
                    "Call initAll again with the devices that are left."));
  }

  private UniqueId derive(JoinRequest old, String purpose) {
    return new Secret(old.id())
        .derive(purpose + " of generation " + context.settings().generation());
  }

  private Optional<Survivors.Hosts> hosts(JoinRequest old) {
    return session
        .directory()
        .filter(_ -> context.table().nodes() > 1)
        .map(directory -> new Survivors.Hosts(directory, old.root().orElseThrow().port()));
  }

  private static MusterException misuse(String detail, String remedy) {
    return new MusterException(Result.INVALID_USAGE, STEP, detail, remedy);
  }
}
