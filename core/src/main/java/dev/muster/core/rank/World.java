package dev.muster.core.rank;

import dev.muster.Link;
import dev.muster.Ring;
import dev.muster.core.collective.Collectives;
import dev.muster.core.collective.NodeCollectives;
import java.util.List;
import java.util.Optional;

/** A communicator's ranks as a whole: what differs between one node and several. */
sealed interface World permits OneNode, ManyNodes {
  Ring ring();

  boolean isRingDirect();

  Optional<String> network();

  /** This rank's links so far. */
  List<Link> links();

  /** Waits for a value from each rank. The arrays may be shared. */
  List<byte[]> gather(String purpose, byte[] value);

  /** Once the ranks of each node have agreed on something, makes sure that the nodes do. */
  void confirm(String purpose);

  Collectives collectives();

  NodeCollectives inNode();
}
