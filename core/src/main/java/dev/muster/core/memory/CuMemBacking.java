package dev.muster.core.memory;

import dev.muster.core.device.CuMemChoice;
import dev.muster.core.device.Gpu;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.platform.CuMem;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.Optional;

/** cuMem memory, on the device or the host, which peers import by descriptor. */
public record CuMemBacking(Neighbourhood near, boolean onHost) implements Backing {
  @Override
  public boolean needsExport(RankFacts peer) {
    return !near.self().sharesContext(peer);
  }

  @Override
  public Offer create(long bytes, boolean export, Owner owner, Owner offered) {
    Gpu gpu = near.gpu();
    CuMem cuMem = gpu.platform().cuMem();
    Owner.Part memory = owner.part();
    // A mapping or a descriptor keeps the allocation alive, so the handle need not be kept.
    try (Owner.Part briefly = owner.part()) {
      CuMem.Location location = onHost ? CuMemChoice.hostOf(gpu) : device();
      long granularity = gpu.call(() -> cuMem.granularity(location));
      long size = Math.ceilDiv(bytes, granularity) * granularity;
      long handle =
          gpu.acquire(briefly.owner(), () -> cuMem.create(size, location), cuMem::release);
      long address = map(handle, size, memory.owner());
      return export
          ? exported(handle, address, size, offered)
          : new Offer(address, 0, size, Optional.empty(), Sockets.NONE, "");
    } catch (PlatformException e) {
      memory.close();
      if (onHost) {
        return Offer.refused(String.valueOf(e.getMessage()));
      }
      throw Neighbourhood.outOfMemory(near.gpu(), e, bytes);
    }
  }

  @Override
  public long open(Offer offer, RankFacts peer, Owner owner) {
    if (!needsExport(peer)) {
      return offer.address();
    } else if (offer.descriptor() == Sockets.NONE) {
      throw new Unreachable(offer.refusal());
    } else if (!onHost && !near.self().sharesGpu(peer)) {
      var _ = near.peerOrdinal(peer);
    }
    CuMem cuMem = near.gpu().platform().cuMem();
    try (Owner.Part briefly = owner.part()) {
      long handle =
          near.gpu()
              .acquire(
                  briefly.owner(),
                  () -> cuMem.importDescriptor(offer.descriptor()),
                  cuMem::release);
      return map(handle, offer.bytes(), owner);
    }
  }

  private Offer exported(long handle, long address, long size, Owner offered) {
    Platform platform = near.gpu().platform();
    try {
      int descriptor =
          near.gpu()
              .call(
                  () -> {
                    int exported = platform.cuMem().exportDescriptor(handle);
                    offered.push(() -> platform.descriptors().close(exported));
                    return exported;
                  });
      return new Offer(address, 0, size, Optional.empty(), descriptor, "");
    } catch (PlatformException e) {
      return new Offer(
          address, 0, size, Optional.empty(), Sockets.NONE, String.valueOf(e.getMessage()));
    }
  }

  private long map(long handle, long size, Owner owner) {
    Gpu gpu = near.gpu();
    CuMem cuMem = gpu.platform().cuMem();
    long address =
        gpu.acquire(owner, () -> cuMem.reserve(size), start -> cuMem.unreserve(start, size));
    gpu.run(
        () -> {
          cuMem.map(address, size, handle);
          owner.push(() -> gpu.release(() -> cuMem.unmap(address, size)));
          cuMem.allowAccess(address, size, device());
        });
    return address;
  }

  private CuMem.OnDevice device() {
    return new CuMem.OnDevice(near.gpu().identity().ordinal());
  }
}
