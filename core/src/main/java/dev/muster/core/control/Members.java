package dev.muster.core.control;

import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Which of a communicator's ranks form this rank's node. Within a node ranks go by their index in
 * it; messages and culprits go by the communicator's ranks.
 *
 * @param self this rank, in the communicator
 * @param total the communicator's size
 * @param node the communicator's rank of each member of the node, ascending
 */
public record Members(int self, int total, List<Integer> node) {
  /** A communicator that is one node. */
  public static Members all(int self, int total) {
    return new Members(self, total, IntStream.range(0, total).boxed().toList());
  }

  /** A rank that does not know its node yet. */
  public static Members alone(int self, int total) {
    return new Members(self, total, List.of(self));
  }

  public int rankOf(int index) {
    return node.get(index);
  }

  /** A rank's index in this node, or a negative number if it is in another. */
  public int indexOf(int rank) {
    return Collections.binarySearch(node, rank);
  }

  public BitSet ranksOf(BitSet indices) {
    BitSet ranks = new BitSet();
    indices.stream().forEach(index -> ranks.set(rankOf(index)));
    return ranks;
  }

  public boolean spansNodes() {
    return node.size() < total;
  }
}
