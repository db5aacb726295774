package dev.muster.grid;

import dev.muster.Internal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Where each rank goes on a grid: a pure function of the extents, the nodes and the options.
 *
 * <p>Each node gets one block, which its ranks fill in their order. Nodes fill the node grid in
 * their order too, or by their addresses in a hypercube. A rank's new number is that of its
 * position.
 *
 * @param block the extents of one node's part
 * @param newRanks by old rank
 * @param hypercubeAddresses by node; none unless the nodes were placed by them
 */
public record Placement(
    Extents extents, Extents block, List<Integer> newRanks, List<Integer> hypercubeAddresses) {
  /** Copies the lists. */
  @Internal
  public Placement {
    newRanks = List.copyOf(newRanks);
    hypercubeAddresses = List.copyOf(hypercubeAddresses);
  }

  /** As {@link #of(Extents, List, List, GridOptions)}, where ranks run node by node. */
  public static Placement of(
      Extents extents, int ranksPerNode, List<String> hosts, GridOptions options) {
    if (ranksPerNode < 1 || extents.volume() % ranksPerNode != 0) {
      throw Problems.impossible(
          "the "
              + extents.volume()
              + " ranks of the grid "
              + extents
              + " do not make equal nodes of "
              + ranksPerNode,
          "Give a node size that divides " + extents.volume() + ".");
    }
    return of(
        extents,
        IntStream.range(0, extents.volume()).mapToObj(rank -> rank / ranksPerNode).toList(),
        hosts,
        options);
  }

  /**
   * Places ranks. It reads no variable: see {@link GridOptions#withVariable}.
   *
   * @param nodeOfRank each rank's node. Nodes are numbered from 0 by their lowest ranks, and their
   *     ranks need not be consecutive
   * @param hosts each node's host name, or none
   * @throws dev.muster.MusterException {@code INVALID_ARGUMENT} if the grid does not have one
   *     position for each rank, nodes are unequal, the block does not fit, or some host names are a
   *     hypercube's and the hosts do not form one
   */
  public static Placement of(
      Extents extents, List<Integer> nodeOfRank, List<String> hosts, GridOptions options) {
    if (nodeOfRank.size() != extents.volume()) {
      throw Problems.impossible(
          "the grid "
              + extents
              + " has "
              + extents.volume()
              + " positions, but there are "
              + nodeOfRank.size()
              + " ranks",
          "Give extents whose product is " + nodeOfRank.size() + ".");
    }
    List<List<Integer>> nodes = equalNodes(nodeOfRank);
    if (!hosts.isEmpty() && hosts.size() != nodes.size()) {
      throw Problems.impossible(
          "there are " + hosts.size() + " host names for " + nodes.size() + " nodes",
          "Name each node once, in order.");
    }
    Extents block = Blocks.choose(extents, nodes.getFirst().size(), options);
    Extents nodeGrid = extents.over(block);
    List<Integer> addresses = options.hypercube() ? Hypercube.addresses(hosts) : List.of();
    List<Integer> positions =
        addresses.isEmpty()
            ? IntStream.range(0, nodes.size()).boxed().toList()
            : Hypercube.positions(hosts, addresses, nodeGrid, block.volume());
    int[] inBlock =
        IntStream.range(0, block.volume())
            .map(local -> extents.indexOf(block.coordinatesOf(local)))
            .toArray();
    int[] newRanks = new int[extents.volume()];
    for (int node = 0; node < nodes.size(); node++) {
      List<Integer> position = nodeGrid.coordinatesOf(positions.get(node));
      int corner =
          extents.indexOf(
              IntStream.range(0, extents.axes())
                  .mapToObj(axis -> position.get(axis) * block.along(axis))
                  .toList());
      for (int local = 0; local < inBlock.length; local++) {
        newRanks[nodes.get(node).get(local)] = corner + inBlock[local];
      }
    }
    return new Placement(extents, block, Arrays.stream(newRanks).boxed().toList(), addresses);
  }

  /** How many nodes there are along each axis. */
  public Extents nodeGrid() {
    return extents.over(block);
  }

  /** The number of links. A link is one rank's step to its upper neighbour on one axis. */
  public int links() {
    return extents.volume() * extents.axes();
  }

  /** How many links have their ends on different nodes. */
  public int offNodeLinks() {
    return Blocks.cutLinks(extents, block);
  }

  /** The ranks of each node. */
  private static List<List<Integer>> equalNodes(List<Integer> nodeOfRank) {
    List<List<Integer>> nodes = new ArrayList<>();
    for (int rank = 0; rank < nodeOfRank.size(); rank++) {
      int node = nodeOfRank.get(rank);
      if (node == nodes.size()) {
        nodes.add(new ArrayList<>());
      } else if (node < 0 || node > nodes.size()) {
        throw Problems.impossible(
            "rank "
                + rank
                + " is the first on node "
                + node
                + ", where node "
                + nodes.size()
                + " is due",
            "Number nodes from 0, in the order of their lowest ranks.");
      }
      nodes.get(node).add(rank);
    }
    for (List<Integer> node : nodes) {
      if (node.size() != nodes.getFirst().size()) {
        throw Problems.impossible(
            "the nodes are unequal: that of rank 0 has a size of "
                + nodes.getFirst().size()
                + ", and that of rank "
                + node.getFirst()
                + " of "
                + node.size(),
            "Start the same number of ranks on every host.");
      }
    }
    return nodes;
  }
}
