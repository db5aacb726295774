package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.context.Context;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.RootSocket;
import dev.muster.platform.Platform;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** Makes one rank's part of a split. Whatever goes wrong meanwhile is a failure of the parent. */
final class Splitter {
  private static final String STEP = "splitting";

  private record Wish(int rank, int colour, int key) {}

  private final Session session;
  private final Context context;
  private final FailureState failure;
  private final Joiner joiner;
  private int splits;

  Splitter(Session session, Context context, Joiner joiner) {
    this.session = session;
    this.context = context;
    this.failure = context.failure();
    this.joiner = joiner;
  }

  Communicator split(int colour, int key, Optional<String> name, Options options) {
    List<Integer> ranks = gatherRanks(colour, key);
    Identity parent = context.join().identity();
    splits++;
    Identity identity =
        parent.derive(name.orElse(parent.name() + "/" + splits + "." + colour), ranks);
    // Nothing of the parent's follows: a rank held up there would look late to its part.
    try (Owner.Part rootSocket = session.imports().part()) {
      return join(request(ranks, identity, options, rootSocket.owner()), ranks);
    }
  }

  /** Those of this colour, in their new order. */
  private List<Integer> gatherRanks(int colour, int key) {
    List<byte[]> all =
        session
            .loop()
            .gather("a split", new WireWriter().putInt(colour).putInt(key).toBytes())
            .get();
    return IntStream.range(0, all.size())
        .mapToObj(
            rank -> {
              WireReader in = new WireReader(all.get(rank));
              return new Wish(rank, in.getInt(), in.getInt());
            })
        .filter(wish -> wish.colour() == colour)
        .sorted(Comparator.comparingInt(Wish::key))
        .map(Wish::rank)
        .toList();
  }

  /** The part's rank 0 makes the id, chooses the name and, for several nodes, opens the root. */
  private JoinRequest request(
      List<Integer> ranks, Identity identity, Options options, Owner owner) {
    Platform platform = context.platform();
    boolean spans = ranks.stream().anyMatch(rank -> context.node().localRankOf(rank) < 0);
    Optional<RootSocket> socket = Optional.empty();
    WireWriter own = new WireWriter();
    if (ranks.getFirst() == context.rank()) {
      own.putBytes(platform.self().random(UniqueId.SECRET_BYTES)).putText(identity.name());
      if (spans) {
        socket =
            Optional.of(
                RootSocket.open(
                    platform,
                    session.directory().orElseThrow().endpoint(context.rank()).ip(),
                    owner));
        own.putText(socket.get().root().toString());
      }
    }
    WireReader in =
        new WireReader(
            session
                .loop()
                .gather("naming the parts of a split", own.toBytes())
                .get()
                .get(ranks.getFirst()));
    return new JoinRequest(
        UniqueId.withSecret(in.getBytes()),
        ranks.indexOf(context.rank()),
        ranks.size(),
        Settings.read(platform, options, context.settings().cpu()),
        new Identity(in.getText(), identity.jobRanks(), identity.family()),
        spans ? Optional.of(Root.parse(in.getText())) : Optional.empty(),
        socket);
  }

  private Communicator join(JoinRequest request, List<Integer> ranks) {
    List<FailureState> parts = new ArrayList<>();
    Owner forwarding = new Owner();
    try {
      return joiner.join(
          request,
          part -> {
            parts.add(part.context().failure());
            forwardFailures(part, ranks, forwarding);
          });
    } catch (MusterException e) {
      // The parent may know better: a rank that never came may be held up there by another.
      int answers = e.code() == Result.TIMEOUT ? 3 : 1;
      session.waits().forFailure(JoinContext.ANSWER_TIME.multipliedBy(answers));
      Optional<Origin> origin = parts.stream().flatMap(part -> part.origin().stream()).findFirst();
      failure.fail(inParent(origin.orElseGet(() -> Origin.of(e.failure())), ranks));
      throw failure.exception();
    } finally {
      forwarding.unwind();
    }
  }

  /** Until the part is up, the failure of either is that of both. */
  private void forwardFailures(Session part, List<Integer> ranks, Owner forwarding) {
    FailureState child = part.context().failure();
    child.onFailure(
        () -> {
          Origin origin = child.origin().orElseThrow();
          if (origin.failure().culprit().equals(OptionalInt.of(part.context().rank()))) {
            failure.fail(inParent(origin, ranks));
          }
        },
        forwarding);
    failure.onFailure(
        () -> callOff(part, ranks, failure.origin().orElseThrow().failure()), forwarding);
  }

  /**
   * Once all its ranks have met, some may have finished, so a part fails only by a rank of its own.
   */
  private static void callOff(Session part, List<Integer> ranks, Failure cause) {
    int culprit = ranks.indexOf(cause.culprit().orElse(-1));
    if (culprit >= 0) {
      part.context()
          .failure()
          .fail(
              new Failure(
                  cause.code(),
                  OptionalInt.of(culprit),
                  STEP,
                  "in the parent's numbers, " + cause.detail(),
                  cause.nativeCall(),
                  cause.remedy()));
    } else if (!part.hasMetPeers()) {
      part.context()
          .failure()
          .cancel("called off, since the communicator that was being split failed");
    }
  }

  private static Origin inParent(Origin origin, List<Integer> ranks) {
    return new Origin(Failures.among(ranks, origin.failure(), STEP), origin.loss());
  }
}
