package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.core.cluster.Root;
import dev.muster.core.cluster.Roster;
import dev.muster.core.cluster.Tcp;
import dev.muster.core.control.Job;
import dev.muster.core.link.Heritage;
import dev.muster.core.link.Links;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Platform;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** Makes one rank's part of a split. Whatever goes wrong meanwhile is a failure of the parent. */
final class Splitter {
  private record Wish(int rank, int colour, int key, int freeAnnexes) {}

  private final Session session;
  private final Job job;
  private final World world;
  private final Links links;
  private final Joiner joiner;

  Splitter(Session session, World world, Links links, Joiner joiner) {
    this.session = session;
    this.job = session.job();
    this.world = world;
    this.links = links;
    this.joiner = joiner;
  }

  Communicator split(int colour, int key, Options options) {
    List<Wish> wishes = gatherWishes(colour, key);
    List<Integer> ranks = wishes.stream().map(Wish::rank).toList();
    int free = wishes.stream().mapToInt(Wish::freeAnnexes).reduce(-1, (a, b) -> a & b);
    Optional<Heritage> heritage =
        free == 0
            ? Optional.empty()
            : Optional.of(
                new Heritage(
                    links,
                    Integer.numberOfTrailingZeros(free),
                    rank -> job.members().indexOf(ranks.get(rank))));
    long bufferSize =
        heritage.isPresent() ? links.layout().annexSize() : job.settings().bufferSize();
    // Nothing of the parent's follows: a rank held up there would look late to its part.
    try (Owner.Part listener = session.borrowed().part()) {
      return join(ticket(ranks, options.bufferSize(bufferSize), listener), ranks, heritage);
    }
  }

  /** Those of this colour, in their new order. */
  private List<Wish> gatherWishes(int colour, int key) {
    int free = links.isInherited() ? 0 : session.freeAnnexes();
    List<byte[]> all =
        world.gather("a split", new WireWriter().putInt(colour).putInt(key).putInt(free).toBytes());
    return IntStream.range(0, all.size())
        .mapToObj(
            rank -> {
              WireReader in = new WireReader(all.get(rank));
              return new Wish(rank, in.getInt(), in.getInt(), in.getInt());
            })
        .filter(wish -> wish.colour() == colour)
        .sorted(Comparator.comparingInt(Wish::key))
        .toList();
  }

  /** The child's rank 0 makes the id and, if the child has several nodes, opens the root. */
  private Ticket ticket(List<Integer> ranks, Options options, Owner.Part part) {
    Platform platform = job.platform();
    int self = job.members().self();
    boolean spans = ranks.stream().anyMatch(rank -> job.members().indexOf(rank) < 0);
    Optional<Tcp.Listener> listener = Optional.empty();
    WireWriter offer = new WireWriter();
    if (ranks.getFirst() == self) {
      offer.putBytes(platform.self().random(UniqueId.SECRET_BYTES));
      if (spans) {
        Roster roster = session.cluster().orElseThrow().roster();
        String ip = roster.address(roster.nodeOf(self));
        listener = Optional.of(Tcp.Listener.open(platform, ip, part.owner()));
        offer.putText(listener.get().root().toString());
      }
    }
    WireReader in =
        new WireReader(
            world.gather("naming the parts of a split", offer.toBytes()).get(ranks.getFirst()));
    return new Ticket(
        UniqueId.withSecret(in.getBytes()),
        ranks.indexOf(self),
        ranks.size(),
        Settings.read(platform, options, job.settings().cpu()),
        spans ? Optional.of(Root.parse(in.getText())) : Optional.empty(),
        listener);
  }

  private Communicator join(Ticket ticket, List<Integer> ranks, Optional<Heritage> heritage) {
    List<Job> children = new ArrayList<>();
    Tie tie = new Tie();
    try {
      return joiner.join(
          ticket,
          heritage,
          child -> {
            children.add(child.job());
            heritage.ifPresent(inherited -> session.lendAnnex(inherited.annex(), child.lent()));
            bind(tie, child.job(), ranks);
          });
    } catch (MusterException e) {
      // The parent may know better: a rank that never came may be held up there by another.
      session.waits().forFailure(Job.ANSWER_TIME.multipliedBy(3));
      job.fail(
          inParent(
              children.stream()
                  .flatMap(child -> child.origin().stream())
                  .findFirst()
                  .orElse(e.failure()),
              ranks));
      throw job.exception();
    } finally {
      tie.close();
    }
  }

  /** Until the child is up, the failure of either is that of both. */
  private void bind(Tie tie, Job child, List<Integer> ranks) {
    tie.onFailure(
        child,
        failure -> {
          if (failure.culprit().equals(OptionalInt.of(child.members().self()))) {
            job.fail(inParent(failure, ranks));
          }
        });
    tie.onFailure(job, failure -> callOff(child, ranks, failure));
  }

  /**
   * Once all its ranks have met, some may have finished, so a part fails only by a rank of its own.
   */
  private static void callOff(Job child, List<Integer> ranks, Failure failure) {
    int culprit = ranks.indexOf(failure.culprit().orElse(-1));
    if (culprit >= 0) {
      child.fail(
          new Failure(
              failure.code(),
              OptionalInt.of(culprit),
              "splitting",
              "in the parent's numbers, " + failure.detail(),
              failure.nativeCall(),
              failure.remedy()));
    } else if (!child.isWired()) {
      child.cancel("called off, since the communicator that was being split failed");
    }
  }

  private static Failure inParent(Failure failure, List<Integer> ranks) {
    return Failures.among(ranks, failure, "splitting");
  }
}
