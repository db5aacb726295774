package dev.muster.core.memory;

import dev.muster.core.device.CuMemChoice;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.platform.CuMem;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.Optional;

/** cuMem memory, on the device or the host, which peers import by descriptor. */
public record CuMemBacking(PeerDevices devices, boolean onHost) implements Backing {
  @Override
  public boolean needsExport(RankFacts peer) {
    return !devices.self().sharesContext(peer);
  }

  @Override
  public MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors) {
    GpuProcessor gpu = devices.gpu();
    CuMem cuMem = gpu.platform().cuMem();
    Owner.Part memory = owner.part();
    // A mapping or a descriptor keeps the allocation alive, so the handle need not be kept.
    try (Owner.Part briefly = owner.part()) {
      CuMem.Location location = onHost ? CuMemChoice.hostOf(gpu) : device();
      long granularity = gpu.call(() -> cuMem.granularity(location));
      long size = Math.ceilDiv(bytes, granularity) * granularity;
      long handle =
          gpu.acquireHandle(briefly.owner(), () -> cuMem.create(size, location), cuMem::release);
      long address = gpu.call(() -> map(handle, size, memory.owner()));
      return export
          ? exported(handle, address, size, descriptors)
          : new MemoryHandle(address, 0, size, Optional.empty(), Sockets.NONE, "");
    } catch (PlatformException e) {
      memory.close();
      if (onHost) {
        return MemoryHandle.refused(String.valueOf(e.getMessage()));
      }
      throw PeerDevices.outOfMemory(devices.gpu(), e, bytes);
    }
  }

  @Override
  public long open(MemoryHandle theirs, RankFacts peer, Owner owner) {
    if (!needsExport(peer)) {
      return theirs.address();
    } else if (theirs.descriptor() == Sockets.NONE) {
      throw new Unreachable(theirs.refusal());
    } else if (!onHost && !devices.self().sharesGpu(peer) && devices.sees(peer)) {
      var _ = devices.peerOrdinal(peer);
    }
    return devices.gpu().call(() -> importAndMap(theirs, owner));
  }

  private long importAndMap(MemoryHandle theirs, Owner owner) {
    CuMem cuMem = devices.gpu().platform().cuMem();
    long handle = cuMem.importDescriptor(theirs.descriptor());
    try {
      return map(handle, theirs.bytes(), owner);
    } finally {
      owner.release(() -> cuMem.release(handle));
    }
  }

  private MemoryHandle exported(long handle, long address, long size, Owner descriptors) {
    Platform platform = devices.gpu().platform();
    try {
      int descriptor =
          devices
              .gpu()
              .call(
                  () -> {
                    int exported = platform.cuMem().exportDescriptor(handle);
                    descriptors.push(() -> platform.descriptors().close(exported));
                    return exported;
                  });
      return new MemoryHandle(address, 0, size, Optional.empty(), descriptor, "");
    } catch (PlatformException e) {
      return new MemoryHandle(
          address, 0, size, Optional.empty(), Sockets.NONE, String.valueOf(e.getMessage()));
    }
  }

  /** The context must be current. */
  private long map(long handle, long size, Owner owner) {
    GpuProcessor gpu = devices.gpu();
    CuMem cuMem = gpu.platform().cuMem();
    long address = cuMem.reserve(size);
    owner.push(() -> gpu.releaseHandle(() -> cuMem.unreserve(address, size)));
    cuMem.map(address, size, handle);
    owner.push(() -> gpu.releaseHandle(() -> cuMem.unmap(address, size)));
    cuMem.allowAccess(address, size, device());
    return address;
  }

  private CuMem.OnDevice device() {
    return new CuMem.OnDevice(devices.gpu().identity().ordinal());
  }
}
