package dev.muster.core.context;

import dev.muster.core.plan.RankTable;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;

/**
 * The ranks of one node. Messages and culprits go by the communicator's ranks, and the control
 * block and the links by local ranks.
 *
 * @param ranks ascending
 */
public record NodeRanks(List<Integer> ranks, int localRank) {
  public static NodeRanks of(RankTable table, int rank) {
    return new NodeRanks(table.members(table.nodeOf(rank)), table.localRank(rank));
  }

  public int size() {
    return ranks.size();
  }

  public int rankOf(int local) {
    return ranks.get(local);
  }

  /** A rank's local rank, or a negative number if it is in another node. */
  public int localRankOf(int rank) {
    return Collections.binarySearch(ranks, rank);
  }

  public BitSet ranksOf(BitSet locals) {
    BitSet all = new BitSet();
    locals.stream().forEach(local -> all.set(rankOf(local)));
    return all;
  }
}
