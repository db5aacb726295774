package dev.muster.core.schedule;

import dev.muster.Backend;
import dev.muster.core.plan.RankTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;

/**
 * One rank's place in the tree along which a slice is reduced towards its owner, or spread from it.
 *
 * <p>The tree has two layers. Each node has one rank that talks to other nodes: the owner in its
 * own node, and elsewhere the rank whose local rank is the slice's rail. Below that rank hang the
 * others of its node. A fan-out of 1 makes a layer a chain, and a large one makes it a star.
 *
 * @param parent -1 for the owner
 * @param children those in other nodes first
 * @param leaves those of the children that have none of their own
 * @param depth grows by at least 1 from parent to child, and is alike for alike places
 */
record TreeNode(int parent, List<Integer> children, Set<Integer> leaves, int depth) {
  static TreeNode of(Topology topology, int owner, int rail, int nodeFanOut, int localFanOut) {
    RankTable table = topology.table();
    int ownerNode = table.nodeOf(owner);
    int nodes = table.nodes();
    int nodePlace = Math.floorMod(table.nodeOf(topology.rank()) - ownerNode, nodes);
    IntUnaryOperator relay =
        place -> place == 0 ? owner : table.member((ownerNode + place) % nodes, rail);
    List<Integer> ring = new ArrayList<>(topology.ring());
    Collections.rotate(ring, -ring.indexOf(relay.applyAsInt(nodePlace)));
    int place = ring.indexOf(topology.rank());

    List<Integer> children = new ArrayList<>();
    Set<Integer> leaves = new TreeSet<>();
    for (int child : place == 0 ? childrenOf(nodePlace, nodeFanOut, nodes) : List.<Integer>of()) {
      int rank = relay.applyAsInt(child);
      children.add(rank);
      if (table.sizeOf(table.nodeOf(rank)) == 1 && childrenOf(child, nodeFanOut, nodes).isEmpty()) {
        leaves.add(rank);
      }
    }
    for (int child : childrenOf(place, localFanOut, ring.size())) {
      children.add(ring.get(child));
      if (childrenOf(child, localFanOut, ring.size()).isEmpty()) {
        leaves.add(ring.get(child));
      }
    }
    int parent =
        place > 0
            ? ring.get((place - 1) / localFanOut)
            : nodePlace > 0 ? relay.applyAsInt((nodePlace - 1) / nodeFanOut) : -1;
    int depth = depthOf(nodePlace, nodeFanOut) * Backend.MAX_RANKS + depthOf(place, localFanOut);
    return new TreeNode(parent, children, leaves, depth);
  }

  private static List<Integer> childrenOf(int place, int fanOut, int places) {
    List<Integer> children = new ArrayList<>();
    for (int child = place * fanOut + 1; child < places && children.size() < fanOut; child++) {
      children.add(child);
    }
    return children;
  }

  private static int depthOf(int place, int fanOut) {
    return fanOut == 1 || place == 0 ? place : 1 + depthOf((place - 1) / fanOut, fanOut);
  }
}
