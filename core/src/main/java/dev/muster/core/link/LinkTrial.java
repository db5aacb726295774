package dev.muster.core.link;

import dev.muster.Result;
import dev.muster.core.context.Context;
import dev.muster.core.control.NodeExchange;
import dev.muster.core.device.GpuLocation;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Move;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One rank's part in trying one tier. Links are tried, not trusted: each end reads a token from the
 * other's buffer and writes it back, through the very mapping that collectives will use. All ranks
 * hear every result, so both ends of a pair fall back together.
 */
final class LinkTrial {
  private static final int TOKEN = 0x4d757374;

  private final RankResources resources;
  private final Context context;
  private final int self;
  private final NodeExchange exchange;
  private final Links links;
  private final Tier tier;
  private final List<BitSet> pairs;
  private final Consumer<List<Move>> copy;
  private final List<Integer> peers;
  private final IpcExchange ipc;
  private final Map<Integer, Owner.Part> opened = new TreeMap<>();
  private final String[] refusals;
  private long own;

  /**
   * What one end found: why it could not open the other's buffer, and whether the other's probe
   * came.
   */
  private record Finding(String refusal, boolean echoed) {}

  LinkTrial(
      RankResources resources,
      Links links,
      Tier tier,
      List<BitSet> pairs,
      Consumer<List<Move>> copy) {
    this.resources = resources;
    this.context = resources.context();
    this.self = context.localRank();
    this.exchange = resources.exchange();
    this.links = links;
    this.tier = tier;
    this.pairs = pairs;
    this.copy = copy;
    this.peers = resources.plan().linkOrder(self).stream().filter(pairs.get(self)::get).toList();
    this.ipc = new IpcExchange(resources, resources.backing(tier), peers);
    this.refusals = new String[context.localSize()];
    Arrays.fill(refusals, "");
  }

  void offer(boolean bindCpus) {
    if (!peers.isEmpty()) {
      Supplier<Long> create = () -> ipc.create(links.layout().bytes(), resources.exports());
      Optional<GpuLocation> placement =
          bindCpus && resources.processor() instanceof GpuProcessor gpu
              ? gpu.identity().placement()
              : Optional.empty();
      own =
          placement.isPresent()
              ? placement.get().near(context.platform().self(), context.log(), create)
              : create.get();
    }
    if (own != 0) {
      byte[] header = new byte[links.layout().headerBytes()];
      ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).putInt(LinkBuffer.TOKEN, TOKEN + self);
      resources.processor().write(own, MemorySegment.ofArray(header), resources.waits());
    }
    ipc.post("offering " + tier);
  }

  void openNeighbours() {
    ipc.collect();
    peers.stream().filter(this::isNeighbour).forEach(this::open);
    if (slotsAreScarce()) {
      exchange.post("linking neighbours", new byte[0]);
    }
  }

  void openRestAndProbe() {
    if (slotsAreScarce()) {
      var _ = exchange.collect();
    }
    peers.stream().filter(peer -> !isNeighbour(peer)).forEach(this::open);
    copy.accept(
        peers.stream()
            .filter(peer -> refusals[peer].isEmpty())
            .map(ipc::address)
            .map(
                buffer ->
                    Move.copy(
                        List.of(new Move.Local(buffer + LinkBuffer.echo(self))),
                        new Move.Local(buffer + LinkBuffer.TOKEN),
                        Integer.BYTES))
            .toList());
    exchange.post("probing", new byte[0]);
  }

  void checkProbes() {
    var _ = exchange.collect();
    ipc.closeDescriptors();
    byte[] echoes = new byte[LinkBuffer.echo(context.localSize())];
    if (own != 0) {
      resources.processor().read(own, MemorySegment.ofArray(echoes), resources.waits());
    }
    ByteBuffer header = ByteBuffer.wrap(echoes).order(ByteOrder.LITTLE_ENDIAN);
    WireWriter findings = new WireWriter();
    for (int peer = 0; peer < context.localSize(); peer++) {
      findings
          .putText(refusals[peer])
          .putFlag(header.getInt(LinkBuffer.echo(peer)) == TOKEN + self);
    }
    exchange.post("comparing probes", findings.toBytes());
  }

  void settle() {
    List<List<Finding>> findings =
        exchange.collect().stream()
            .map(WireReader::new)
            .map(
                in ->
                    IntStream.range(0, context.localSize())
                        .mapToObj(_ -> new Finding(in.getText(), in.getFlag()))
                        .toList())
            .toList();
    for (int from = 0; from < context.localSize(); from++) {
      for (int to = pairs.get(from).nextSetBit(0);
          to >= 0;
          to = pairs.get(from).nextSetBit(to + 1)) {
        int low = Math.min(from, to);
        int high = Math.max(from, to);
        settle(from, to, findings.get(low).get(high), findings.get(high).get(low));
      }
    }
  }

  private void settle(int from, int to, Finding low, Finding high) {
    boolean works = low.echoed() && high.echoed();
    if (works) {
      links.link(from, to, tier);
    } else if (tier == Tier.HOST) {
      context
          .failure()
          .fail(
              Failures.by(
                  context.node().rankOf(low.echoed() ? Math.min(from, to) : Math.max(from, to)),
                  Result.SYSTEM_ERROR,
                  context.failure().step(),
                  "a test pattern did not pass between ranks "
                      + context.node().rankOf(from)
                      + " and "
                      + context.node().rankOf(to)
                      + " even through host memory",
                  "Run `muster doctor`, and check the IOMMU's settings."));
      throw context.failure().exception();
    }
    if (from == self && works) {
      links.setEnds(to, own, ipc.address(to));
    } else if (from == self) {
      fallBack(to, low.refusal().isEmpty() ? high.refusal() : low.refusal());
    }
  }

  private void fallBack(int peer, String refusal) {
    Objects.requireNonNull(opened.get(peer)).close();
    String reason =
        refusal.isEmpty()
            ? "a test pattern written to the peer never arrived (suspect PCIe ACS or the IOMMU)"
            : refusal;
    links.notePassedOver(
        peer, tier == Tier.CUMEM_HOST ? "no cuMem host memory: " + reason : reason);
    if (refusal.isEmpty()) {
      context
          .log()
          .warn("falling back on the link to rank " + context.node().rankOf(peer) + ": " + reason);
    }
  }

  private void open(int peer) {
    Owner.Part part = resources.imports().part();
    opened.put(peer, part);
    if (tier == Tier.HOST) {
      ipc.open(peer, part.owner());
    } else {
      refusals[peer] = ipc.tryOpen(peer, part.owner()).orElse("");
    }
  }

  private boolean isNeighbour(int peer) {
    return peer == self || resources.plan().areNeighbours(self, peer);
  }

  /** A device's peer slots are also taken by others' links to it, so all neighbours go first. */
  private boolean slotsAreScarce() {
    return tier == Tier.DEVICE && resources.plan().distinctGpus() > 3;
  }
}
