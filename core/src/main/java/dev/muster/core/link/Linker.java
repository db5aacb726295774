package dev.muster.core.link;

import dev.muster.core.control.Exchange;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.Tier;
import dev.muster.platform.Step;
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
  private final Holdings holdings;
  private final Exchange exchange;
  private final Consumer<List<Step>> runAlone;
  private final boolean bindCpus;
  private final Links links;
  private @Nullable Attempt attempt;

  /**
   * Prepares to link.
   *
   * @param runAlone runs steps on the rank's processor, and waits for them
   * @param bindCpus whether to allocate on the CPUs near the GPU
   */
  public Linker(
      Holdings holdings, Exchange exchange, Consumer<List<Step>> runAlone, boolean bindCpus) {
    this.holdings = holdings;
    this.exchange = exchange;
    this.runAlone = runAlone;
    this.bindCpus = bindCpus;
    this.links = new Links(holdings);
  }

  /** The stages, which are as many on every rank. */
  public List<Runnable> stages() {
    List<Runnable> stages = new ArrayList<>();
    for (Tier tier : Tier.values()) {
      stages.add(() -> begin(tier));
      for (Consumer<Attempt> stage :
          List.<Consumer<Attempt>>of(
              Attempt::openNeighbours,
              Attempt::openRestAndProbe,
              Attempt::checkProbes,
              Attempt::settle)) {
        stages.add(() -> Optional.ofNullable(attempt).ifPresent(stage));
      }
    }
    return stages;
  }

  public Links links() {
    return links;
  }

  private void begin(Tier tier) {
    Plan plan = holdings.plan();
    int rank = holdings.job().rank();
    for (int peer = 0; peer < plan.size(); peer++) {
      if (!links.isLinked(rank, peer)) {
        links.notePassedOver(peer, plan.obstacle(tier, rank, peer).orElse(""));
      }
    }
    List<BitSet> pairs =
        IntStream.range(0, plan.size()).mapToObj(from -> candidates(tier, from)).toList();
    attempt =
        pairs.stream().allMatch(BitSet::isEmpty)
            ? null
            : new Attempt(holdings, exchange, links, tier, pairs, runAlone);
    if (attempt != null) {
      attempt.offer(bindCpus);
    }
  }

  private BitSet candidates(Tier tier, int from) {
    BitSet candidates = new BitSet();
    for (int to = 0; to < holdings.plan().size(); to++) {
      candidates.set(
          to, !links.isLinked(from, to) && holdings.plan().obstacle(tier, from, to).isEmpty());
    }
    return candidates;
  }
}
