package dev.muster.core.rank;

import dev.muster.Registration;
import dev.muster.core.control.NodeExchange;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Processor;
import dev.muster.core.link.IpcExchange;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.memory.Importers;
import dev.muster.core.memory.Releaser;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.DeviceMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** Has the peers in a rank's node map memory of the program's own, where they can. */
record Registrations(
    RankCommunicator communicator,
    RankResources resources,
    Links links,
    PeerReach reach,
    Importers importers) {
  static final String STEP = "registering memory";

  /** Runs {@code end} at the first close, unless the communicator will see to that. */
  private final class Handle implements Registration {
    private final PeerReach.Mapped mapped;
    private final Runnable end;
    private boolean closed;

    Handle(PeerReach.Mapped mapped, Runnable end) {
      this.mapped = mapped;
      this.end = end;
    }

    @Override
    public boolean isInPlace() {
      return mapped.at().stream().filter(address -> address != 0).count() == mapped.at().size() - 1;
    }

    @Override
    public void close() {
      if (!closed && communicator.session.calls().isOpen() && communicator.failure().isEmpty()) {
        end.run();
        closed = true;
      }
    }
  }

  /** A registration that the node's ranks close together. */
  Registration closedTogether(CheckedCall.Operand range) {
    Owner.Part imports = resources.imports().part();
    long number = communicator.session.activity().history().collectives();
    PeerReach.Mapped mapped = map(range, _ -> imports.owner());
    Supplier<List<WireReader>> close =
        () -> {
          stopOffering(mapped);
          communicator.executor.drain();
          // No rank may unmap before all have ended their work, nor free before all have unmapped.
          NodeExchange exchange = resources.exchange();
          var _ = exchange.gather("closing the registration of call " + number, new WireWriter());
          imports.close();
          return exchange.gather("unmapping a registration", new WireWriter());
        };
    return new Handle(mapped, () -> communicator.collective("closing a registration", close));
  }

  /** A registration that each rank closes by itself, as it does a buffer. */
  Registration closedAlone(CheckedCall.Operand range, Runnable released) {
    Releaser releaser = communicator.session.releaser();
    Optional<GpuProcessor> gpu =
        resources.processor() instanceof GpuProcessor own ? Optional.of(own) : Optional.empty();
    List<Integer> peers = gpu.isPresent() ? links.directPeers() : List.of();
    long number = importers.nextNumber();
    PeerReach.Mapped mapped = map(range, peer -> importers.importUntilRevoked(number, peer, true));
    Releaser.Entry memory = releaser.add(true, gpu.isPresent());
    memory.owner().push(() -> importers.forget(number));
    memory.owner().push(() -> gpu.ifPresentOrElse(own -> own.release(released), released));
    Supplier<Boolean> close =
        () -> {
          stopOffering(mapped);
          long ticket = communicator.session.activity().issued();
          BooleanSupplier unused = () -> communicator.executor.ended() >= ticket;
          Releaser.Entry revocation = releaser.add(false, false);
          revocation.owner().push(() -> importers.revoke(number, peers));
          releaser.releaseWhen(revocation, unused);
          releaser.releaseWhen(
              memory, () -> unused.getAsBoolean() && importers.remaining(number, peers).isEmpty());
          releaser.poll();
          return true;
        };
    return new Handle(
        mapped, () -> communicator.session.calls().call("closing a registration", close));
  }

  private void stopOffering(PeerReach.Mapped mapped) {
    reach.remove(mapped);
    communicator.checker.forget();
  }

  /** {@code imports} gives the owner of this rank's mapping of a peer's memory. */
  private PeerReach.Mapped map(CheckedCall.Operand range, IntFunction<Owner> imports) {
    Processor processor = resources.processor();
    List<Integer> peers = links.directPeers();
    DeviceBacking device =
        processor instanceof GpuProcessor ? new DeviceBacking(resources.devices()) : null;
    IpcExchange ipc =
        new IpcExchange(resources, device != null ? device : resources.backing(Tier.HOST), peers);
    // Muster's own memory may be closed at any time, so it is shared only in its own way.
    boolean isForeign = range.use() == null;
    long start = range.address();
    if (device != null && isForeign) {
      GpuProcessor gpu = device.devices().gpu();
      DeviceMemory.Attributes memory = gpu.attributes(range.address());
      if (gpu.isPlain(memory)) {
        start = memory.range().address();
        ipc.show(device.handleOf(start, memory.range().bytes(), ipc.needsExport()));
      }
    }
    ipc.post(STEP);
    ipc.collect();
    for (int peer : device != null ? peers : List.<Integer>of()) {
      var _ = ipc.tryOpen(peer, imports.apply(peer));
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
    PeerReach.Mapped mapped =
        new PeerReach.Mapped(
            range.address(),
            range.bytes(),
            () -> processor.identify(range.address(), range.bytes(), false) == range.identity(),
            at);
    reach.add(mapped);
    return mapped;
  }
}
