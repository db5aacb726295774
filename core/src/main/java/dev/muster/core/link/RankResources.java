package dev.muster.core.link;

import dev.muster.core.context.Context;
import dev.muster.core.control.NodeExchange;
import dev.muster.core.control.Waits;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Gpus;
import dev.muster.core.device.Processor;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.CuMemBacking;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.memory.HostBacking;
import dev.muster.core.memory.PeerDevices;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Owner;

/**
 * What a rank shares memory with.
 *
 * @param exports owns what peers may have open, and so outlives the rank's close
 * @param imports owns the rest
 */
public record RankResources(
    Context context,
    Waits waits,
    NodeExchange exchange,
    Plan plan,
    Processor processor,
    Gpus gpus,
    Owner exports,
    Owner imports) {

  public RankFacts self() {
    return plan.rank(context.localRank());
  }

  /** How this rank makes and opens a tier's memory. A CPU rank has only the last tier. */
  public Backing backing(Tier tier) {
    if (tier != Tier.HOST && processor instanceof GpuProcessor) {
      return usesCuMem(tier)
          ? new CuMemBacking(devices(), tier == Tier.CUMEM_HOST)
          : new DeviceBacking(devices());
    }
    return new HostBacking(context.platform(), processor, self());
  }

  /** Only for a rank that has a GPU. */
  public PeerDevices devices() {
    return new PeerDevices((GpuProcessor) processor, gpus, self(), waits);
  }

  boolean usesCuMem(Tier tier) {
    return tier == Tier.CUMEM_HOST || (tier == Tier.DEVICE && plan.usesCuMem());
  }
}
