package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.device.Gpu;
import dev.muster.core.link.Holdings;
import dev.muster.core.link.Links;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.CuMemBacking;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.memory.Neighbourhood;
import dev.muster.core.memory.Offer;
import dev.muster.core.memory.Unreachable;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One rank's part in making the segments of one window, and in mapping those of its peers. */
record Sharing(Party party, Links links, WindowOptions options, long token, long bytes) {
  /**
   * Makes this rank's segment, and opens the others.
   *
   * @param memory keeps this rank's segment
   * @param imports keeps its mappings of the others
   */
  Mapped share(Recipe recipe, Owner memory, Owner imports) {
    Room room = new Room(party.platform());
    Optional<Obstacle> obstacle =
        party.verdict(party.leads() ? survey(recipe, room) : Optional.empty());
    if (obstacle.isPresent() && recipe.mayFallBack()) {
      return fallBack(recipe, obstacle.get().detail(), memory, imports);
    } else if (obstacle.isPresent()) {
      throw party.fail(obstacle.get());
    }
    Owner.Part segment = memory.part();
    Owner.Part offered = party.owner().part();
    Runnable namesAreGone = new Leftovers(party.holdings()).watch(names(recipe));
    Optional<Made> made = tryMake(recipe, room, segment.owner(), offered.owner());
    if (recipe.mayFallBack() && !party.allAgree("taking huge pages", made.isPresent())) {
      offered.close();
      segment.close();
      // Until then the names are still in use.
      party.meeting().barrier();
      namesAreGone.run();
      return fallBack(recipe, "a rank was refused them", memory, imports);
    }
    Made own = made.orElseThrow();
    List<RankFacts> peers =
        party.holdings().plan().linkOrder(party.index()).stream()
            .filter(
                peer ->
                    peer != party.index()
                        && recipe.shared()
                        && (!recipe.kind().isOnDevice() || links.isOnDevice(peer)))
            .map(party.holdings().plan()::rank)
            .toList();
    Handover.Handed handed =
        new Handover(party, offered.owner())
            .pass(
                own.offer(),
                peers.stream().filter(own.backing()::needsExport).map(RankFacts::rank).toList(),
                options.passing());
    List<Long> addresses = open(recipe, own, peers, handed.offers(), imports);
    offered.close();
    party.meeting().barrier();
    namesAreGone.run();
    return new Mapped(token, recipe.kind(), bytes, own.pageSize(), handed.passing(), addresses);
  }

  private record Made(Backing backing, Offer offer, long pageSize) {}

  private Mapped fallBack(Recipe recipe, String why, Owner memory, Owner imports) {
    party.job().log().warn("the window gets no huge pages: " + why);
    return share(recipe.withOrdinaryPages(), memory, imports);
  }

  private Optional<Obstacle> survey(Recipe recipe, Room room) {
    if (recipe.kind().isOnDevice()) {
      return Optional.empty();
    } else if (recipe.isHuge()) {
      return room.forHugePages(recipe.kind(), options.directory(), bytes, party.size());
    }
    new Leftovers(party.holdings()).sweep();
    return room.forOrdinaryPages(recipe.kind(), bytes, party.size());
  }

  private List<String> names(Recipe recipe) {
    return IntStream.range(0, party.size())
        .mapToObj(
            index ->
                switch (recipe.kind()) {
                  case POSIX -> Stream.of(PosixBacking.path(token, index));
                  case SYSTEM_V -> Stream.of(SystemVBacking.marker(token, index));
                  default -> Stream.<String>empty();
                })
        .flatMap(paths -> paths)
        .toList();
  }

  private Optional<Made> tryMake(Recipe recipe, Room room, Owner memory, Owner offered) {
    try {
      return Optional.of(
          recipe.kind().isOnDevice()
              ? onDevice(recipe, memory, offered)
              : onHost(recipe, room, memory, offered));
    } catch (PlatformException e) {
      if (recipe.mayFallBack()) {
        return Optional.empty();
      }
      throw recipe.kind().isOnDevice() ? e : room.explain(e, recipe.kind(), recipe.isHuge(), bytes);
    }
  }

  private Made onDevice(Recipe recipe, Owner memory, Owner offered) {
    Holdings holdings = party.holdings();
    Neighbourhood near =
        new Neighbourhood(
            (Gpu) holdings.processor(),
            holdings.gpus(),
            holdings.plan().rank(party.index()),
            holdings.waits());
    Backing backing =
        recipe.kind() == Window.Kind.DEVICE_CUMEM
            ? new CuMemBacking(near, false)
            : new DeviceBacking(near);
    long padded = Math.ceilDiv(bytes, Window.ALIGNMENT) * Window.ALIGNMENT;
    Offer offer =
        backing.create(
            padded,
            recipe.shared() && holdings.plan().ranks().stream().anyMatch(backing::needsExport),
            memory,
            offered);
    holdings.processor().zero(offer.address(), padded, holdings.waits());
    return new Made(backing, offer, 0);
  }

  private Made onHost(Recipe recipe, Room room, Owner memory, Owner offered) {
    Platform platform = party.platform();
    Optional<Room.Mount> mount =
        recipe.kind() == Window.Kind.HUGETLBFS
            ? Optional.of(room.requireMount(options.directory()))
            : Optional.empty();
    long page =
        mount.isPresent()
            ? mount.get().pageBytes()
            : recipe.isHuge() ? room.hugePageBytes() : platform.memory().pageSize();
    Backing backing =
        switch (recipe.kind()) {
          case POSIX -> new PosixBacking(party.holdings(), token);
          case SYSTEM_V -> new SystemVBacking(party.holdings(), token, recipe.isHuge());
          default ->
              new UnnamedBacking(
                  platform,
                  recipe.kind() == Window.Kind.ANONYMOUS,
                  recipe.isHuge(),
                  mount.map(Room.Mount::directory));
        };
    Offer offer =
        backing.create(Math.ceilDiv(bytes, page) * page, recipe.shared(), memory, offered);
    populate(offer);
    return new Made(backing, offer, page);
  }

  /** Takes the faults now, on the owner's CPU, and learns of a limit without a bus error. */
  private void populate(Offer offer) {
    try {
      Retry.run(() -> party.platform().memory().populate(offer.address(), offer.bytes()));
    } catch (PlatformException e) {
      if (!e.is(Errno.EINVAL)) {
        throw e;
      }
    }
  }

  /** Opens the peers' segments. Where a device cannot, both ends of the pair go without. */
  private List<Long> open(
      Recipe recipe, Made own, List<RankFacts> peers, List<Offer> offers, Owner imports) {
    long[] addresses = new long[party.size()];
    addresses[party.index()] = own.offer().address();
    List<Owner.Part> parts = Stream.generate(imports::part).limit(party.size()).toList();
    BitSet opened = new BitSet();
    for (RankFacts peer : peers) {
      try {
        addresses[peer.rank()] =
            own.backing().open(offers.get(peer.rank()), peer, parts.get(peer.rank()).owner());
        opened.set(peer.rank());
      } catch (Unreachable | PlatformException e) {
        if (!recipe.kind().isOnDevice()) {
          throw e;
        }
        party
            .job()
            .log()
            .warn("the window of rank " + peer.name() + " stays unmapped: " + e.getMessage());
      }
    }
    List<WireReader> answers =
        party.gather("mapping a window", new WireWriter().putBytes(opened.toByteArray()));
    for (RankFacts peer : peers) {
      if (!opened.get(peer.rank())
          || !BitSet.valueOf(answers.get(peer.rank()).getBytes()).get(party.index())) {
        parts.get(peer.rank()).close();
        addresses[peer.rank()] = 0;
      }
    }
    return Arrays.stream(addresses).boxed().toList();
  }
}
