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
  public Offer create(long bytes, boolean export, Owner owner, Owner offered) {
    int segment = export ? Segments.create(platform, bytes, offered) : Sockets.NONE;
    long hostAddress =
        export
            ? Segments.map(platform, segment, bytes, owner)
            : Segments.mapPrivate(platform, bytes, owner);
    return new Offer(
        processor.pin(hostAddress, bytes, owner),
        hostAddress,
        bytes,
        Optional.empty(),
        segment,
        "");
  }

  @Override
  public long open(Offer offer, RankFacts peer, Owner owner) {
    return needsExport(peer)
        ? processor.pin(
            Segments.map(platform, offer.descriptor(), offer.bytes(), owner), offer.bytes(), owner)
        : processor.pinned(offer.hostAddress());
  }

  @Override
  public boolean isZeroed() {
    return true;
  }
}
