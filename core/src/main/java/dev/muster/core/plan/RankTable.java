package dev.muster.core.plan;

import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Which node each rank is in. Nodes are numbered in the order of their lowest ranks. */
public final class RankTable {
  private final int[] nodeOfRank;

  /** All ranks, node after node, and where each node starts among them. */
  private final int[] byNode;

  private final int[] starts;

  /**
   * The table with this node for each rank.
   *
   * @throws WireReader.Malformed unless nodes are numbered by their lowest ranks
   */
  public RankTable(int[] nodeOfRank) {
    int nodes = 0;
    for (int node : nodeOfRank) {
      if (node < 0 || node > nodes) {
        throw new WireReader.Malformed("nodes out of order");
      }
      nodes = Math.max(nodes, node + 1);
    }
    this.nodeOfRank = nodeOfRank.clone();
    this.byNode = new int[nodeOfRank.length];
    this.starts = new int[nodes + 1];
    for (int node : nodeOfRank) {
      starts[node + 1]++;
    }
    for (int node = 0; node < nodes; node++) {
      starts[node + 1] += starts[node];
    }
    int[] next = starts.clone();
    for (int rank = 0; rank < nodeOfRank.length; rank++) {
      byNode[next[nodeOfRank[rank]]++] = rank;
    }
  }

  public static RankTable ofOneNode(int ranks) {
    return new RankTable(new int[ranks]);
  }

  public int ranks() {
    return nodeOfRank.length;
  }

  public int nodes() {
    return starts.length - 1;
  }

  public int nodeOf(int rank) {
    return nodeOfRank[rank];
  }

  public int sizeOf(int node) {
    return starts[node + 1] - starts[node];
  }

  /** The rank with this local rank in a node. */
  public int member(int node, int localRank) {
    return byNode[starts[node] + localRank];
  }

  /** A rank's index among the ascending ranks of its node. */
  public int localRank(int rank) {
    int node = nodeOfRank[rank];
    return Arrays.binarySearch(byNode, starts[node], starts[node + 1], rank) - starts[node];
  }

  /** The lowest rank of a rank's node. */
  public int leaderOf(int rank) {
    return member(nodeOfRank[rank], 0);
  }

  public boolean shareNode(int rank, int other) {
    return nodeOfRank[rank] == nodeOfRank[other];
  }

  /** A node's ranks, ascending. */
  public List<Integer> members(int node) {
    List<Integer> members = new ArrayList<>();
    for (int i = starts[node]; i < starts[node + 1]; i++) {
      members.add(byNode[i]);
    }
    return List.copyOf(members);
  }

  public List<Integer> leaders() {
    return IntStream.range(0, nodes()).mapToObj(node -> member(node, 0)).toList();
  }

  public int smallestNode() {
    return IntStream.range(0, nodes()).map(this::sizeOf).min().orElse(0);
  }

  public int largestNode() {
    return IntStream.range(0, nodes()).map(this::sizeOf).max().orElse(0);
  }

  public WireWriter write(WireWriter out) {
    return out.putInts(nodeOfRank);
  }
}
