package dev.muster;

import java.util.BitSet;
import java.util.List;

/**
 * The order of ranks round the ring, which is the same on every rank.
 *
 * @param ranks the rank at each position
 */
public record Ring(List<Integer> ranks) {
  /** It may gain components. */
  @Internal
  public Ring {
    ranks = List.copyOf(ranks);
    BitSet seen = new BitSet();
    for (int rank : ranks) {
      if (rank < 0 || rank >= ranks.size() || seen.get(rank)) {
        throw new IllegalArgumentException("not an order of ranks: " + ranks);
      }
      seen.set(rank);
    }
  }

  /** The position of each rank: the inverse of {@link #ranks}. */
  public List<Integer> positions() {
    Integer[] positions = new Integer[ranks.size()];
    for (int position = 0; position < positions.length; position++) {
      positions[ranks.get(position)] = position;
    }
    return List.of(positions);
  }
}
