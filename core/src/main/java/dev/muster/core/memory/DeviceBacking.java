package dev.muster.core.memory;

import dev.muster.core.device.GpuProcessor;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.Optional;

/** Plain device memory: reached by peer access within a process, and by IPC handle from another. */
public record DeviceBacking(PeerDevices devices) implements Backing {
  @Override
  public boolean needsExport(RankFacts peer) {
    return !devices.self().sharesProcess(peer);
  }

  @Override
  public MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors) {
    return handleOf(allocate(devices.gpu(), bytes, owner), bytes, export);
  }

  /** The handle of an allocation. */
  public MemoryHandle handleOf(long address, long bytes, boolean export) {
    GpuProcessor gpu = devices.gpu();
    DeviceMemory memory = gpu.platform().deviceMemory();
    try {
      Optional<IpcHandle> ipc =
          export ? Optional.of(gpu.call(() -> memory.exportIpc(address))) : Optional.empty();
      return new MemoryHandle(address, 0, bytes, ipc, Sockets.NONE, "");
    } catch (PlatformException e) {
      return new MemoryHandle(
          address, 0, bytes, Optional.empty(), Sockets.NONE, String.valueOf(e.getMessage()));
    }
  }

  @Override
  public long open(MemoryHandle handle, RankFacts peer, Owner owner) {
    GpuProcessor gpu = devices.gpu();
    if (handle.address() == 0) {
      throw new Unreachable(handle.refusal());
    } else if (!devices.self().sharesGpu(peer) && (!needsExport(peer) || devices.sees(peer))) {
      int ordinal = devices.peerOrdinal(peer);
      if (!needsExport(peer)) {
        devices.gpus().enablePeerAccess(gpu, ordinal, devices.waits());
      }
    }
    if (!needsExport(peer)) {
      return handle.address();
    }
    IpcHandle ipc = handle.ipc().orElseThrow(() -> new Unreachable(handle.refusal()));
    DeviceMemory memory = gpu.platform().deviceMemory();
    return gpu.acquire(owner, () -> memory.openIpc(ipc), memory::closeIpc);
  }

  /** Allocates memory that no peer needs to reach. */
  public static long allocate(GpuProcessor gpu, long bytes, Owner owner) {
    return gpu.acquire(owner, () -> allocate(gpu, bytes), gpu.platform().deviceMemory()::free);
  }

  private static long allocate(GpuProcessor gpu, long bytes) {
    try {
      return gpu.platform().deviceMemory().allocate(bytes);
    } catch (PlatformException e) {
      throw PeerDevices.outOfMemory(gpu, e, bytes);
    }
  }
}
