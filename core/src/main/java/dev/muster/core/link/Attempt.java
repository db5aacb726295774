package dev.muster.core.link;

import dev.muster.Result;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.device.Gpu;
import dev.muster.core.device.Placement;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Step;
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
final class Attempt {
  private static final int TOKEN = 0x4d757374;

  private final Holdings holdings;
  private final Job job;
  private final Exchange exchange;
  private final Links links;
  private final Tier tier;
  private final List<BitSet> pairs;
  private final Consumer<List<Step>> runAlone;
  private final List<Integer> peers;
  private final Loan loan;
  private final Map<Integer, Owner.Part> opened = new TreeMap<>();
  private final String[] refusals;
  private long own;

  /**
   * What one end found: why it could not open the other's buffer, and whether the other's probe
   * came.
   */
  private record Finding(String refusal, boolean echoed) {}

  Attempt(
      Holdings holdings,
      Exchange exchange,
      Links links,
      Tier tier,
      List<BitSet> pairs,
      Consumer<List<Step>> runAlone) {
    this.holdings = holdings;
    this.job = holdings.job();
    this.exchange = exchange;
    this.links = links;
    this.tier = tier;
    this.pairs = pairs;
    this.runAlone = runAlone;
    this.peers =
        holdings.plan().linkOrder(job.rank()).stream().filter(pairs.get(job.rank())::get).toList();
    this.loan = new Loan(holdings, holdings.backing(tier), peers);
    this.refusals = new String[job.size()];
    Arrays.fill(refusals, "");
  }

  void offer(boolean bindCpus) {
    if (!peers.isEmpty()) {
      Supplier<Long> create = () -> loan.create(links.layout().bytes(), holdings.lent());
      Optional<Placement> placement =
          bindCpus && holdings.processor() instanceof Gpu gpu
              ? gpu.identity().placement()
              : Optional.empty();
      own =
          placement.isPresent()
              ? placement.get().near(job.platform().self(), job.log(), create)
              : create.get();
    }
    if (own != 0) {
      byte[] header = new byte[links.layout().headerBytes()];
      ByteBuffer.wrap(header)
          .order(ByteOrder.LITTLE_ENDIAN)
          .putInt(LinkBuffer.TOKEN, TOKEN + job.rank());
      holdings.processor().write(own, MemorySegment.ofArray(header), holdings.waits());
    }
    loan.post(exchange, "offering " + tier);
  }

  void openNeighbours() {
    loan.collect(exchange);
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
    runAlone.accept(
        peers.stream()
            .filter(peer -> refusals[peer].isEmpty())
            .map(loan::address)
            .<Step>map(
                buffer ->
                    new Step.Copy(
                        buffer + LinkBuffer.echo(job.rank()),
                        buffer + LinkBuffer.TOKEN,
                        Integer.BYTES))
            .toList());
    exchange.post("probing", new byte[0]);
  }

  void checkProbes() {
    var _ = exchange.collect();
    loan.settle();
    byte[] echoes = new byte[LinkBuffer.echo(job.size())];
    if (own != 0) {
      holdings.processor().read(own, MemorySegment.ofArray(echoes), holdings.waits());
    }
    ByteBuffer header = ByteBuffer.wrap(echoes).order(ByteOrder.LITTLE_ENDIAN);
    WireWriter findings = new WireWriter();
    for (int peer = 0; peer < job.size(); peer++) {
      findings
          .putText(refusals[peer])
          .putFlag(header.getInt(LinkBuffer.echo(peer)) == TOKEN + job.rank());
    }
    exchange.post("comparing probes", findings.toBytes());
  }

  void settle() {
    List<List<Finding>> findings =
        exchange.collect().stream()
            .map(WireReader::new)
            .map(
                in ->
                    IntStream.range(0, job.size())
                        .mapToObj(_ -> new Finding(in.getText(), in.getFlag()))
                        .toList())
            .toList();
    for (int from = 0; from < job.size(); from++) {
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
      job.fail(
          Failures.by(
              job.members().rankOf(low.echoed() ? Math.min(from, to) : Math.max(from, to)),
              Result.SYSTEM_ERROR,
              job.step(),
              "a test pattern did not pass between ranks "
                  + job.members().rankOf(from)
                  + " and "
                  + job.members().rankOf(to)
                  + " even through host memory",
              "Run `muster doctor`, and check the IOMMU's settings."));
      throw job.exception();
    }
    if (from == job.rank() && works) {
      links.setEnds(to, own, loan.address(to));
    } else if (from == job.rank()) {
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
      job.log()
          .warn("falling back on the link to rank " + job.members().rankOf(peer) + ": " + reason);
    }
  }

  private void open(int peer) {
    Owner.Part part = holdings.borrowed().part();
    opened.put(peer, part);
    if (tier == Tier.HOST) {
      loan.open(peer, part.owner());
    } else {
      refusals[peer] = loan.tryOpen(peer, part.owner()).orElse("");
    }
  }

  private boolean isNeighbour(int peer) {
    return peer == job.rank() || holdings.plan().areNeighbours(job.rank(), peer);
  }

  /** A device's peer slots are also taken by others' links to it, so all neighbours go first. */
  private boolean slotsAreScarce() {
    return tier == Tier.DEVICE && holdings.plan().distinctGpus() > 3;
  }
}
