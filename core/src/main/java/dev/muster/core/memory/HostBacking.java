package dev.muster.core.memory;

import dev.muster.core.device.Processor;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.util.Optional;

/** Ordinary host memory, pinned for a GPU rank: private to a process, or shared by descriptor. */
public record HostBacking(Platform platform, Processor processor, RankFacts self)
    implements Backing {
  @Override
  public boolean needsExport(RankFacts peer) {
    // Only a GPU rank pins its memory, and one mapping cannot be pinned by each of its users.
    return !self.sharesProcess(peer) || self.gpu().isPresent() != peer.gpu().isPresent();
  }

  @Override
  public MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors) {
    int segment = export ? Segments.create(platform, bytes, descriptors) : Sockets.NONE;
    long hostAddress =
        export
            ? Segments.map(platform, segment, bytes, owner)
            : Segments.mapPrivate(platform, bytes, owner);
    return new MemoryHandle(
        processor.pin(hostAddress, bytes, owner),
        hostAddress,
        bytes,
        Optional.empty(),
        segment,
        "");
  }

  @Override
  public long open(MemoryHandle handle, RankFacts peer, Owner owner) {
    return needsExport(peer)
        ? processor.pin(
            Segments.map(platform, handle.descriptor(), handle.bytes(), owner),
            handle.bytes(),
            owner)
        : processor.pinned(handle.hostAddress());
  }

  @Override
  public boolean isZeroed() {
    return true;
  }
}
