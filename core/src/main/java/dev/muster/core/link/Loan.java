package dev.muster.core.link;

import dev.muster.core.control.Exchange;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.Offer;
import dev.muster.core.memory.Unreachable;
import dev.muster.core.support.Owner;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;

/**
 * One round of lending: each rank offers a piece of memory, and opens those of its peers. Link
 * buffers and users' buffers are both shared this way.
 */
public final class Loan {
  private final Holdings holdings;
  private final Backing backing;
  private final List<Integer> peers;
  private final Owner.Part descriptors;
  private final long[] addresses;
  private Offer own = Offer.refused("");
  private List<Offer> offers = List.of();

  /** A loan to and from these ranks. */
  public Loan(Holdings holdings, Backing backing, List<Integer> peers) {
    this.holdings = holdings;
    this.backing = backing;
    this.peers = peers;
    this.descriptors = holdings.borrowed().part();
    this.addresses = new long[holdings.plan().size()];
  }

  /** Makes this rank's piece, without waiting, and gives its address or 0 if it was refused. */
  public long create(long bytes, Owner owner) {
    own =
        backing.create(
            bytes, peers.stream().anyMatch(this::needsExport), owner, descriptors.owner());
    return own.address();
  }

  public void post(Exchange exchange, String purpose) {
    exchange.post(
        purpose,
        own.toBytes(),
        own.descriptor(),
        rank -> peers.contains(rank) && needsExport(rank));
  }

  public void collect(Exchange exchange) {
    offers =
        exchange.collect(descriptors.owner()).stream()
            .map(value -> Offer.fromBytes(value.bytes(), value.descriptor()))
            .toList();
  }

  /** Opens a peer's piece. */
  public void open(int peer, Owner owner) {
    addresses[peer] = backing.open(offers.get(peer), holdings.plan().rank(peer), owner);
  }

  /** Opens a peer's piece, or says why that cannot be done. */
  public Optional<String> tryOpen(int peer, Owner owner) {
    try {
      open(peer, owner);
      return Optional.empty();
    } catch (Unreachable | PlatformException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Where this rank reaches a peer's piece, or 0 if it has not opened it. */
  public long address(int peer) {
    return addresses[peer];
  }

  /** Closes the descriptors, once every rank has posted again and so has received its own. */
  public void settle() {
    descriptors.close();
  }

  private boolean needsExport(int peer) {
    return backing.needsExport(holdings.plan().rank(peer));
  }
}
