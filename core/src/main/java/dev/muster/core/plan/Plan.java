package dev.muster.core.plan;

import dev.muster.MusterException;
import dev.muster.Ring;
import dev.muster.core.device.PciPlace;
import dev.muster.core.settings.P2pLevel;
import dev.muster.core.support.Failures;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What follows from the facts of a node's ranks. Each computes the same one. Ranks are local. */
public record Plan(List<RankFacts> ranks, List<GpuWiring> wiring, Ring ring, long distinctGpus) {
  /** About what fills the NVLinks of one GPU. */
  private static final int MAX_BLOCKS_BETWEEN_GPUS = 32;

  /** Plans, or throws {@code RANK_MISMATCH} naming the setting on which ranks differ. */
  public static Plan of(List<RankFacts> ranks, List<GpuWiring> wiring) {
    agree(ranks, "buffer size", RankFacts::bufferSize, "NCCL_BUFFSIZE");
    agree(ranks, "ring order", RankFacts::ringOrder, "MUSTER_RING");
    return new Plan(ranks, wiring, Rings.choose(ranks, wiring), distinctGpus(ranks));
  }

  public static long distinctGpus(List<RankFacts> ranks) {
    return ranks.stream()
        .flatMap(rank -> rank.gpu().stream())
        .map(GpuFacts::uuid)
        .distinct()
        .count();
  }

  public int size() {
    return ranks.size();
  }

  public RankFacts rank(int rank) {
    return ranks.get(rank);
  }

  /** Every rank, from the one before {@code rank} on: its neighbours get the scarce peer slots. */
  public List<Integer> linkOrder(int rank) {
    List<Integer> order = new ArrayList<>(ring.ranks());
    Collections.rotate(order, 1 - order.indexOf(rank));
    return order;
  }

  public boolean areNeighbours(int a, int b) {
    int apart = Math.abs(ring.ranks().indexOf(a) - ring.ranks().indexOf(b));
    return apart == 1 || (apart > 0 && apart == size() - 1);
  }

  public boolean crossesProcesses() {
    return !ranks.stream().allMatch(ranks.getFirst()::sharesProcess);
  }

  /** Within one process an address is enough. Between them, cuMem needs every GPU rank to agree. */
  public boolean usesCuMem() {
    return crossesProcesses() && gpus().allMatch(GpuFacts::cuMem);
  }

  public boolean hasCpuRank() {
    return gpus().count() < size();
  }

  /** The most blocks that every rank has room for, and that the links can use. */
  public int blocks() {
    int blocks = distinctGpus() > 1 ? MAX_BLOCKS_BETWEEN_GPUS : StepList.MAX_BLOCKS;
    for (RankFacts rank : ranks) {
      // A block fills a multiprocessor. Where all but one rank of two communicators spin in one
      // context, there must still be room for a last one.
      int multiprocessors = rank.gpu().map(GpuFacts::multiprocessors).orElse(0);
      int room =
          Math.min(
              multiprocessors / (2 * count(rank::sharesContext) - 1),
              2 * multiprocessors / count(rank::sharesGpu));
      blocks = Math.min(blocks, Math.clamp(room, 1, rank.maxBlocks()));
    }
    return blocks;
  }

  /** How many ranks share a rank's context, itself included. */
  public int ranksInContext(int local) {
    return count(rank(local)::sharesContext);
  }

  public LaunchPolicy launchPolicy(int local) {
    RankFacts self = rank(local);
    int inContext = ranksInContext(local);
    if (self.gpu().isEmpty()) {
      return LaunchPolicy.OWN_GPU;
    } else if (inContext > self.gpu().get().spinningStreams()) {
      return LaunchPolicy.HOST_DRIVEN;
    } else if (inContext > 1) {
      return LaunchPolicy.SHARED_CONTEXT;
    } else if (count(self::sharesGpu) > 1) {
      return self.gpu().get().streamWaits() ? LaunchPolicy.TIME_SLICED : LaunchPolicy.HOST_DRIVEN;
    }
    return LaunchPolicy.OWN_GPU;
  }

  /** How far apart the GPUs of two ranks are. */
  public P2pLevel distance(int a, int b) {
    PciPlace one = wiring.get(a).place();
    PciPlace other = wiring.get(b).place();
    int shared = one.bridgesSharedWith(other);
    if (rank(a).sharesGpu(rank(b))) {
      return P2pLevel.LOC;
    } else if (Rings.nvLinks(ranks, wiring, a, b) > 0) {
      return P2pLevel.NVL;
    } else if (shared > 1) {
      // Below one switch each has only a downstream port, and itself.
      return Math.max(one.path().size(), other.path().size()) - shared <= 2
          ? P2pLevel.PIX
          : P2pLevel.PXB;
    }
    return shared > 0 || one.sharesNumaNodeWith(other) ? P2pLevel.PHB : P2pLevel.SYS;
  }

  /** How many ranks are like this, and at least one. */
  private int count(Predicate<RankFacts> like) {
    int count = 0;
    for (RankFacts rank : ranks) {
      count += like.test(rank) ? 1 : 0;
    }
    return Math.max(1, count);
  }

  /** Why a pair need not try a tier, if so. An empty reason is one that is not worth telling. */
  public Optional<String> obstacle(Tier tier, int a, int b) {
    RankFacts first = rank(Math.min(a, b));
    RankFacts second = rank(Math.max(a, b));
    if (tier == Tier.HOST) {
      return Optional.empty();
    } else if (first.gpu().isEmpty() || second.gpu().isEmpty()) {
      boolean mixed = first.gpu().isPresent() || second.gpu().isPresent();
      return Optional.of(
          mixed && tier == Tier.DEVICE
              ? "rank " + (first.gpu().isEmpty() ? first : second).rank() + " has no GPU"
              : "");
    }
    return tier == Tier.DEVICE ? deviceObstacle(first, second) : cuMemHostObstacle(first, second);
  }

  /** Another rank on this one's GPU, if the job leaves a GPU idle that this rank could have had. */
  public OptionalInt needlessSharer(int rank) {
    RankFacts self = rank(rank);
    return self.gpu().filter(gpu -> gpu.visibleDevices() > distinctGpus()).isEmpty()
        ? OptionalInt.empty()
        : IntStream.range(0, rank).filter(other -> self.sharesGpu(rank(other))).findFirst();
  }

  private Stream<GpuFacts> gpus() {
    return ranks.stream().flatMap(rank -> rank.gpu().stream());
  }

  private Optional<String> deviceObstacle(RankFacts first, RankFacts second) {
    P2pLevel distance = distance(first.localRank(), second.localRank());
    P2pLevel allowed = Collections.min(List.of(first.p2pLevel(), second.p2pLevel()));
    if (first.rank() != second.rank() && !(first.peerAccess() && second.peerAccess())) {
      return Optional.of("peer access is switched off");
    } else if (!first.sharesGpu(second)
        && first.gpu().orElseThrow().busId().equals(second.gpu().orElseThrow().busId())) {
      return Optional.of("MIG instances of one GPU cannot reach each other's memory");
    } else if (distance.compareTo(allowed) > 0) {
      return Optional.of("the GPUs are " + distance + " apart, and NCCL_P2P_LEVEL is " + allowed);
    }
    return Optional.empty();
  }

  private static Optional<String> cuMemHostObstacle(RankFacts first, RankFacts second) {
    boolean firstHas = first.gpu().orElseThrow().cuMemHost();
    boolean secondHas = second.gpu().orElseThrow().cuMemHost();
    if (first.sharesProcess(second) || !(firstHas || secondHas)) {
      return Optional.of("");
    }
    return firstHas && secondHas
        ? Optional.empty()
        : Optional.of("cuMem host memory is off on rank " + (firstHas ? second : first).rank());
  }

  private static void agree(
      List<RankFacts> ranks, String setting, Function<RankFacts, Object> value, String variable) {
    Object first = value.apply(ranks.getFirst());
    for (RankFacts other : ranks) {
      if (!value.apply(other).equals(first)) {
        throw new MusterException(
            Failures.differ(
                "comparing settings",
                setting,
                ranks.getFirst().rank(),
                first,
                other.rank(),
                value.apply(other),
                "Set " + variable + ", or its option, alike on every rank."),
            null);
      }
    }
  }
}
