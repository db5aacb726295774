package dev.muster.core.rank;

import dev.muster.Registration;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Processor;
import dev.muster.core.link.IpcExchange;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.DeviceMemory;
import java.util.ArrayList;
import java.util.List;

/** Memory of the program's own, which the peers in a rank's node have mapped where they can. */
final class RankRegistration implements Registration {
  static final String STEP = "registering memory";

  private final RankCommunicator communicator;
  private final RankResources resources;
  private final PeerReach reach;
  private final Owner.Part imports;
  private final PeerReach.Mapped mapped;
  private final long number;
  private boolean closed;

  /** Registers, together with the node's other ranks. */
  RankRegistration(
      RankCommunicator communicator,
      RankResources resources,
      Links links,
      PeerReach reach,
      CheckedCall.Operand range) {
    this.communicator = communicator;
    this.resources = resources;
    this.reach = reach;
    this.imports = resources.imports().part();
    this.number = communicator.session.activity().history().collectives();
    Processor processor = resources.processor();
    List<Integer> peers = links.directPeers();
    IpcExchange ipc =
        new IpcExchange(
            resources,
            processor instanceof GpuProcessor
                ? new DeviceBacking(resources.devices())
                : resources.backing(Tier.HOST),
            peers);

    // Muster's own memory may be closed at any time, so it is shared only in its own way.
    boolean isForeign = range.use() == null;
    long start = range.address();
    if (processor instanceof GpuProcessor gpu && isForeign) {
      DeviceMemory.Attributes memory = gpu.attributes(range.address());
      if (gpu.isPlain(memory)) {
        start = memory.range().address();
        ipc.show(
            new DeviceBacking(resources.devices())
                .handleOf(start, memory.range().bytes(), ipc.needsExport()));
      }
    }
    ipc.post(STEP);
    ipc.collect();
    for (int peer : processor instanceof GpuProcessor ? peers : List.<Integer>of()) {
      var _ = ipc.tryOpen(peer, imports.owner());
    }
    List<Long> at = new ArrayList<>();
    for (long theirs : ipc.swapAddresses(STEP)) {
      RankFacts peer = resources.plan().rank(at.size());
      boolean sameAddress =
          peers.contains(at.size())
              && resources.self().sharesProcess(peer)
              && (resources.self().sharesGpu(peer) || peer.gpu().isEmpty());
      at.add(
          sameAddress && isForeign
              ? range.address()
              : theirs == 0 ? 0 : theirs + (range.address() - start));
    }
    this.mapped =
        new PeerReach.Mapped(
            range.address(),
            range.bytes(),
            () -> processor.identify(range.address(), range.bytes(), false) == range.identity(),
            at);
    reach.add(mapped);
  }

  @Override
  public boolean isInPlace() {
    return mapped.at().stream().filter(address -> address != 0).count() == mapped.at().size() - 1;
  }

  @Override
  public void close() {
    if (!closed && communicator.session.calls().isOpen() && communicator.failure().isEmpty()) {
      closed = true;
      var _ =
          communicator.collective(
              "closing a registration",
              () -> {
                reach.remove(mapped);
                communicator.checker.forget();
                communicator.executor.drain();
                // No rank may unmap before all have ended their work, nor free before all have
                // unmapped.
                var _ =
                    resources
                        .exchange()
                        .gather("closing the registration of call " + number, new WireWriter());
                imports.close();
                return resources.exchange().gather("unmapping a registration", new WireWriter());
              });
    }
  }
}
