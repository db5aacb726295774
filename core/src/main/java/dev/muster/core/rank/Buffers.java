package dev.muster.core.rank;

import dev.muster.Buffer;
import dev.muster.Window;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.executor.HostCopies;
import dev.muster.core.link.IpcExchange;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.Importers;
import dev.muster.core.memory.Region;
import dev.muster.core.memory.Releaser;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.WireWriter;
import dev.muster.core.window.HostCapacity;
import dev.muster.core.window.Shortage;
import java.util.List;

/** Makes a rank's buffers, which its peers in the node map. */
final class Buffers {
  static final String STEP = "allocating a buffer";

  private static final long ALIGNMENT = 16;

  /** Asking how much the host has free takes longer than making a smaller buffer. */
  private static final long LEAST_CHECKED_BYTES = 1 << 20;

  private final RankResources resources;
  private final Links links;
  private final Releaser releaser;
  private final Importers importers;
  private final PeerReach reach;
  private final HostCopies copies;

  Buffers(HostCopies copies, Links links, Releaser releaser, Importers importers, PeerReach reach) {
    this.resources = copies.resources();
    this.links = links;
    this.releaser = releaser;
    this.importers = importers;
    this.reach = reach;
    this.copies = copies;
  }

  /** Nothing may be enqueued. */
  Buffer allocate(long bytes) {
    freeClosed("an allocation of " + bytes + " bytes");
    checkCapacity(bytes);
    boolean onGpu = resources.processor() instanceof GpuProcessor;
    long number = importers.nextNumber();
    List<Integer> peers = links.directPeers();
    Backing backing = resources.backing(Tier.DEVICE);
    IpcExchange ipc = new IpcExchange(resources, backing, peers);
    Releaser.Entry memory = releaser.add(true, onGpu);
    memory.owner().push(() -> importers.forget(number));
    long padded = Math.max(1, Math.ceilDiv(bytes, ALIGNMENT)) * ALIGNMENT;
    long address = ipc.create(padded, memory.owner());
    Region region = releaser.region(memory, address, bytes);
    if (!backing.isZeroed()) {
      resources.processor().zero(address, padded, resources.waits());
    }
    ipc.post(STEP);
    ipc.collect();
    for (int peer : peers) {
      boolean usesDriver = onGpu && backing.needsExport(resources.plan().rank(peer));
      var _ = ipc.tryOpen(peer, importers.importUntilRevoked(number, peer, usesDriver));
    }
    reach.add(
        new PeerReach.Mapped(address, bytes, () -> !region.isClosed(), ipc.swapAddresses(STEP)));
    Releaser.Entry revocation = releaser.add(false, false);
    revocation.owner().push(() -> importers.revoke(number, peers));
    return new RankBuffer(
        copies,
        region,
        bytes,
        () -> {
          region.close();
          releaser.releaseWhen(revocation, region::isUnused);
          releaser.releaseWhen(
              memory, () -> region.isUnused() && importers.remaining(number, peers).isEmpty());
          releaser.poll();
        });
  }

  /** What has been closed makes room first. Each round brings the news that the next step needs. */
  private void freeClosed(String purpose) {
    for (int round = 0; round < 2; round++) {
      releaser.releaseNow();
      var _ = resources.exchange().gather(purpose, new WireWriter());
    }
    releaser.releaseNow();
  }

  /** Linux would give the memory all the same, and then end a process to find it. */
  private void checkCapacity(long bytes) {
    int cpuRanks =
        (int) resources.plan().ranks().stream().filter(rank -> rank.gpu().isEmpty()).count();
    if (cpuRanks > 0 && bytes >= LEAST_CHECKED_BYTES) {
      var _ = resources.exchange().gather("freeing buffers", new WireWriter());
      Shortage.agree(
              resources,
              () ->
                  new HostCapacity(resources.context().platform())
                      .forOrdinaryPages(Window.Kind.MEMFD, bytes, cpuRanks))
          .ifPresent(
              shortage -> {
                throw shortage.fail(resources.context());
              });
    }
  }
}
