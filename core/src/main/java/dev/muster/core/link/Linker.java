package dev.muster.core.link;

import dev.muster.core.plan.Plan;
import dev.muster.core.plan.Tier;
import dev.muster.platform.Move;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes the pairs of ranks through the tiers until each is linked. The work comes in stages, each
 * of which collects what all ranks posted in the one before, so one thread can do it for many
 * ranks.
 */
public final class Linker {
  private final RankResources resources;
  private final Consumer<List<Move>> copy;
  private final boolean bindCpus;
  private final Links links;
  private @Nullable LinkTrial trial;

  /**
   * Prepares to link.
   *
   * @param copy runs copies on the rank's processor, and waits for them
   * @param bindCpus whether to allocate on the CPUs near the GPU
   */
  public Linker(RankResources resources, Consumer<List<Move>> copy, boolean bindCpus) {
    this.resources = resources;
    this.copy = copy;
    this.bindCpus = bindCpus;
    this.links = new Links(resources);
  }

  /** The stages, which are as many on every rank. */
  public List<Runnable> stages() {
    List<Runnable> stages = new ArrayList<>();
    for (Tier tier : Tier.values()) {
      stages.add(() -> begin(tier));
      for (Consumer<LinkTrial> stage :
          List.<Consumer<LinkTrial>>of(
              LinkTrial::openNeighbours,
              LinkTrial::openRestAndProbe,
              LinkTrial::checkProbes,
              LinkTrial::settle)) {
        stages.add(() -> Optional.ofNullable(trial).ifPresent(stage));
      }
    }
    return stages;
  }

  public Links links() {
    return links;
  }

  private void begin(Tier tier) {
    Plan plan = resources.plan();
    int rank = resources.context().localRank();
    for (int peer = 0; peer < plan.size(); peer++) {
      if (!links.isLinked(rank, peer)) {
        links.notePassedOver(peer, plan.obstacle(tier, rank, peer).orElse(""));
      }
    }
    List<BitSet> pairs =
        IntStream.range(0, plan.size()).mapToObj(from -> candidates(tier, from)).toList();
    trial =
        pairs.stream().allMatch(BitSet::isEmpty)
            ? null
            : new LinkTrial(resources, links, tier, pairs, copy);
    if (trial != null) {
      trial.offer(bindCpus);
    }
  }

  private BitSet candidates(Tier tier, int from) {
    BitSet candidates = new BitSet();
    for (int to = 0; to < resources.plan().size(); to++) {
      candidates.set(
          to, !links.isLinked(from, to) && resources.plan().obstacle(tier, from, to).isEmpty());
    }
    return candidates;
  }
}
