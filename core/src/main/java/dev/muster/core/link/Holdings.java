package dev.muster.core.link;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Gpu;
import dev.muster.core.device.Gpus;
import dev.muster.core.device.Processor;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.CuMemBacking;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.memory.HostBacking;
import dev.muster.core.memory.Neighbourhood;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Owner;

/**
 * What a rank shares memory with.
 *
 * @param lent owns what peers may have open, and so outlives the rank's close
 * @param borrowed owns the rest
 */
public record Holdings(
    Job job, Waits waits, Plan plan, Processor processor, Gpus gpus, Owner lent, Owner borrowed) {
  /** How this rank makes and opens a tier's memory. A CPU rank has only the last tier. */
  public Backing backing(Tier tier) {
    RankFacts self = plan.rank(job.rank());
    if (tier != Tier.HOST && processor instanceof Gpu gpu) {
      Neighbourhood near = new Neighbourhood(gpu, gpus, self, waits);
      return usesCuMem(tier)
          ? new CuMemBacking(near, tier == Tier.CUMEM_HOST)
          : new DeviceBacking(near);
    }
    return new HostBacking(job.platform(), processor, self);
  }

  boolean usesCuMem(Tier tier) {
    return tier == Tier.CUMEM_HOST || (tier == Tier.DEVICE && plan.usesCuMem());
  }
}
