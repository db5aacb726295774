package dev.muster.core.plan;

import dev.muster.MusterException;
import dev.muster.Ring;
import dev.muster.core.support.Failures;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What follows from all ranks' facts. Every rank computes the same one. */
public record Plan(List<RankFacts> ranks, Ring ring) {
  /** Plans, or throws {@code RANK_MISMATCH} naming the setting on which ranks differ. */
  public static Plan of(List<RankFacts> ranks) {
    agree(ranks, "buffer size", RankFacts::bufferSize, "NCCL_BUFFSIZE");
    agree(ranks, "ring order", RankFacts::ringOrder, "MUSTER_RING");
    return new Plan(ranks, Rings.choose(ranks, ranks.getFirst().ringOrder()));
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

  public long distinctGpus() {
    return gpus().map(GpuFacts::uuid).distinct().count();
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
              ? "rank " + (first.gpu().isEmpty() ? first : second).name() + " has no GPU"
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

  private static Optional<String> deviceObstacle(RankFacts first, RankFacts second) {
    if (first.rank() != second.rank() && !(first.peerAccess() && second.peerAccess())) {
      return Optional.of("peer access is switched off");
    } else if (!first.sharesGpu(second)
        && first.gpu().orElseThrow().busId().equals(second.gpu().orElseThrow().busId())) {
      return Optional.of("MIG instances of one GPU cannot reach each other's memory");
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
        : Optional.of("cuMem host memory is off on rank " + (firstHas ? second : first).name());
  }

  private static void agree(
      List<RankFacts> ranks, String setting, Function<RankFacts, Object> value, String variable) {
    Object first = value.apply(ranks.getFirst());
    for (RankFacts other : ranks) {
      if (!value.apply(other).equals(first)) {
        throw new MusterException(
            Failures.mismatch(
                "comparing settings",
                "the "
                    + setting
                    + " is "
                    + first
                    + " on rank "
                    + ranks.getFirst().name()
                    + " but "
                    + value.apply(other)
                    + " on rank "
                    + other.name(),
                "Set " + variable + ", or its option, alike on every rank."),
            null);
      }
    }
  }
}
