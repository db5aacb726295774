package dev.muster.core.memory;

import dev.muster.core.device.Gpu;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.Optional;

/** Plain device memory: reached by peer access within a process, and by IPC handle from another. */
public record DeviceBacking(Neighbourhood near) implements Backing {
  @Override
  public boolean needsExport(RankFacts peer) {
    return !near.self().sharesProcess(peer);
  }

  @Override
  public Offer create(long bytes, boolean export, Owner owner, Owner offered) {
    Gpu gpu = near.gpu();
    DeviceMemory memory = gpu.platform().deviceMemory();
    long address = allocate(gpu, bytes, owner);
    try {
      Optional<IpcHandle> ipc =
          export ? Optional.of(gpu.call(() -> memory.exportIpc(address))) : Optional.empty();
      return new Offer(address, 0, bytes, ipc, Sockets.NONE, "");
    } catch (PlatformException e) {
      return new Offer(
          address, 0, bytes, Optional.empty(), Sockets.NONE, String.valueOf(e.getMessage()));
    }
  }

  @Override
  public long open(Offer offer, RankFacts peer, Owner owner) {
    Gpu gpu = near.gpu();
    if (!near.self().sharesGpu(peer)) {
      int ordinal = near.peerOrdinal(peer);
      if (!needsExport(peer)) {
        near.gpus().enablePeerAccess(gpu, ordinal, near.patience());
      }
    }
    if (!needsExport(peer)) {
      return offer.address();
    }
    IpcHandle handle = offer.ipc().orElseThrow(() -> new Unreachable(offer.refusal()));
    DeviceMemory memory = gpu.platform().deviceMemory();
    return gpu.acquire(owner, () -> memory.openIpc(handle), memory::closeIpc);
  }

  /** Allocates memory that no peer needs to reach. */
  public static long allocate(Gpu gpu, long bytes, Owner owner) {
    return gpu.acquire(owner, () -> allocate(gpu, bytes), gpu.platform().deviceMemory()::free);
  }

  private static long allocate(Gpu gpu, long bytes) {
    try {
      return gpu.platform().deviceMemory().allocate(bytes);
    } catch (PlatformException e) {
      throw Neighbourhood.outOfMemory(gpu, e, bytes);
    }
  }
}
