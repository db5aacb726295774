package dev.muster.core.rank;

import dev.muster.core.device.GpuProcessor;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.schedule.Reach;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Where the peers in a rank's node reach its memory: buffers, registered ranges, and others. */
final class PeerReach implements Reach {
  /**
   * A range that peers have mapped.
   *
   * @param isLive whether it is still the memory that they mapped
   * @param at its address for each local rank, or 0
   */
  record Mapped(long address, long bytes, BooleanSupplier isLive, List<Long> at) {}

  private final RankResources resources;
  private final Links links;
  private final List<Mapped> ranges = new ArrayList<>();

  PeerReach(RankResources resources, Links links) {
    this.resources = resources;
    this.links = links;
  }

  void add(Mapped range) {
    ranges.removeIf(known -> !known.isLive().getAsBoolean());
    ranges.add(range);
  }

  void remove(Mapped range) {
    ranges.remove(range);
  }

  @Override
  public long of(int peer, long address, long bytes) {
    int local = resources.context().node().localRankOf(peer);
    for (Mapped range : ranges) {
      long offset = address - range.address();
      if (offset >= 0
          && bytes <= range.bytes() - offset
          && range.at().get(local) != 0
          && range.isLive().getAsBoolean()) {
        return range.at().get(local) + offset;
      }
    }
    return reachesUnmapped(local, address) ? address : 0;
  }

  /** A process's GPUs share their addresses, but not every kind of memory. */
  private boolean reachesUnmapped(int local, long address) {
    RankFacts peer = resources.plan().rank(local);
    return resources.context().settings().zeroCopy()
        && resources.processor() instanceof GpuProcessor gpu
        && links.isOnDevice(local)
        && resources.self().sharesProcess(peer)
        && (resources.self().sharesGpu(peer)
            || resources.gpus().reaches(gpu, peer.gpu().orElseThrow().uuid(), address));
  }
}
