package dev.muster.core.schedule;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.plan.RankTable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;

/**
 * What a rank's schedules depend on. Ranks that talk to each other derive fitting steps from it.
 *
 * @param ring the ranks of this rank's node, in the order of their ring
 * @param mesh whether every pair in this rank's node has a fast link of its own
 * @param allMeshes whether that holds in every node
 * @param blocks the most that a kernel may take
 * @param slotBytes the size of the smallest slot of any link
 * @param oneShotBytes up to how many bytes sent by a rank a second step costs more than it saves
 * @param collNet which reductions the network itself can do
 */
public record Topology(
    int rank,
    RankTable table,
    List<Integer> ring,
    boolean mesh,
    boolean allMeshes,
    int blocks,
    long slotBytes,
    long oneShotBytes,
    BiPredicate<DataType, ReduceOp> collNet) {

  /** The most ranks that one step talks to. */
  public static final int MAX_MESH = 16;

  int ranks() {
    return table.ranks();
  }

  /** Whether the ranks are one mesh, and so may use each other's memory where it lies. */
  boolean inPlace() {
    return mesh && table.nodes() == 1;
  }

  boolean isLocal(int peer) {
    return table.shareNode(rank, peer);
  }

  /** The other ranks, from the next one on, so that not all write to the same peer at once. */
  List<Integer> peers() {
    List<Integer> peers = new ArrayList<>();
    for (int i = 1; i < ranks(); i++) {
      peers.add((rank + i) % ranks());
    }
    return peers;
  }
}
