package dev.muster.core.rank;

import dev.muster.core.collective.Operand;
import dev.muster.core.collective.SharedBuffers;
import dev.muster.core.control.Exchange;
import dev.muster.core.link.Holdings;
import dev.muster.core.link.Links;
import dev.muster.core.link.Loan;
import dev.muster.core.memory.Backing;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Closed;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A rank's buffers. Each is freed once every rank has said that it has closed its own. */
final class Buffers {
  private static final String STEP = "allocating a buffer";
  private static final long ALIGNMENT = 16;

  private final Holdings holdings;
  private final Exchange exchange;
  private final SharedBuffers mapped;
  private final boolean shareable;
  private final NavigableMap<Long, Allocation> open = new TreeMap<>();
  private final NavigableMap<Long, Allocation> closed = new TreeMap<>();
  private final Guard guard;

  /** Closed while another thread was in a call. The guard protects these. */
  private final List<Allocation> closing = new ArrayList<>();

  private long made;

  /**
   * One buffer on this rank.
   *
   * @param everywhere each rank's buffer as this rank sees it, or nothing if any could not map all
   */
  record Allocation(
      long number,
      long address,
      long bytes,
      List<Long> everywhere,
      Owner.Part memory,
      Owner.Part imports) {}

  Buffers(Holdings holdings, Exchange exchange, Links links, SharedBuffers mapped) {
    this.mapped = mapped;
    this.holdings = holdings;
    this.exchange = exchange;
    this.shareable = links.reachEverywhere();
    this.guard = new Guard(holdings.job().platform().tasks());
  }

  /** No enqueued work may still use the buffers that have been closed. */
  Allocation allocate(long bytes) {
    guard.change(
        () -> {
          closing.forEach(this::close);
          closing.clear();
        });
    agreeAndFree(bytes);
    Backing backing = holdings.backing(Tier.DEVICE);
    List<Integer> peers = shareable ? holdings.plan().linkOrder(holdings.job().rank()) : List.of();
    Owner.Part memory = holdings.lent().part();
    Owner.Part imports = holdings.borrowed().part();
    Loan loan = new Loan(holdings, backing, peers);
    long padded = Math.max(1, Math.ceilDiv(bytes, ALIGNMENT)) * ALIGNMENT;
    long address = loan.create(padded, memory.owner());
    if (!backing.isZeroed()) {
      holdings.processor().zero(address, padded, holdings.waits());
    }
    loan.post(exchange, STEP);
    loan.collect(exchange);
    boolean opened =
        shareable && peers.stream().allMatch(peer -> loan.tryOpen(peer, imports.owner()).isEmpty());
    exchange.post(STEP, new WireWriter().putFlag(opened).toBytes());
    boolean shared =
        exchange.collect().stream().allMatch(answer -> new WireReader(answer).getFlag());
    loan.settle();
    if (!shared) {
      imports.close();
    }
    List<Long> everywhere =
        shared ? IntStream.range(0, peers.size()).mapToObj(loan::address).toList() : List.of();
    Allocation allocation = new Allocation(made++, address, bytes, everywhere, memory, imports);
    open.put(address, allocation);
    if (shared) {
      mapped.add(allocation.number(), address, bytes, everywhere);
    }
    return allocation;
  }

  /** Refuses the buffer to further calls. Enqueued work may use it until the next allocation. */
  void close(Allocation allocation) {
    open.remove(allocation.address());
    closed.put(allocation.number(), allocation);
  }

  /** Has the next allocation close the buffer. Any thread may call this. */
  void closeLater(Allocation allocation) {
    guard.change(() -> closing.add(allocation));
  }

  /** What an address stands for, or nothing if the range is not one that a collective may use. */
  Optional<Operand> resolve(long address, long bytes) {
    Map.Entry<Long, Allocation> below = open.floorEntry(address);
    if (below != null && contains(below.getValue(), address)) {
      Allocation allocation = below.getValue();
      long offset = address - allocation.address();
      if (bytes > allocation.bytes() - offset) {
        return Optional.empty();
      } else if (!allocation.everywhere().isEmpty()) {
        return Optional.of(
            new Operand(
                address,
                allocation.number(),
                offset,
                allocation.everywhere().stream().map(start -> start + offset).toList()));
      }
    }
    boolean usable =
        closed.values().stream().noneMatch(allocation -> contains(allocation, address))
            && holdings.processor().holds(address, bytes);
    return usable ? Optional.of(Operand.unshared(address)) : Optional.empty();
  }

  /** Whether an address is in an open buffer. */
  boolean owns(long address) {
    Map.Entry<Long, Allocation> below = open.floorEntry(address);
    return below != null && contains(below.getValue(), address);
  }

  private static boolean contains(Allocation allocation, long address) {
    return address >= allocation.address()
        && address - allocation.address() < Math.max(1, allocation.bytes());
  }

  private void agreeAndFree(long bytes) {
    Closed own = Closed.among(closed.navigableKeySet());
    own.numbers().forEach(number -> Objects.requireNonNull(closed.get(number)).imports().close());
    exchange.post("an allocation of " + bytes + " bytes", own.write().toBytes());
    List<Closed> news = exchange.collect().stream().map(WireReader::new).map(Closed::read).toList();
    news.forEach(each -> each.numbers().forEach(mapped::remove));
    Closed.byAll(news)
        .forEach(number -> Objects.requireNonNull(closed.remove(number)).memory().close());
  }
}
