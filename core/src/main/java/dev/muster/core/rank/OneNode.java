package dev.muster.core.rank;

import dev.muster.Link;
import dev.muster.Ring;
import dev.muster.core.collective.NodeCollectives;
import dev.muster.core.control.Exchange;
import java.util.List;
import java.util.Optional;

/** A communicator whose ranks can all share memory. */
record OneNode(
    Exchange exchange,
    Ring ring,
    boolean isRingDirect,
    List<Link> links,
    NodeCollectives collectives)
    implements World {
  @Override
  public Optional<String> network() {
    return Optional.empty();
  }

  @Override
  public List<byte[]> gather(String purpose, byte[] value) {
    exchange.post(purpose, value);
    return exchange.collect();
  }

  @Override
  public void confirm(String purpose) {}

  @Override
  public NodeCollectives inNode() {
    return collectives;
  }
}
