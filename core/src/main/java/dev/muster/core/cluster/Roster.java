package dev.muster.core.cluster;

import dev.muster.core.control.Message;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Where every rank is: in which node, and at which place in the tree.
 *
 * <p>Places go by arrival, so a newcomer's parent is always there already. Nodes are numbered by
 * their lowest rank, which leads them.
 */
public final class Roster {
  /** The most children of one rank. */
  static final int FAN_OUT = 8;

  private final int[] nodeOfRank;
  private final int[] rankAtPlace;
  private final int[] leaders;
  private final List<String> addresses;

  private Roster(int[] nodeOfRank, int[] rankAtPlace, List<String> addresses) {
    this.nodeOfRank = nodeOfRank;
    this.rankAtPlace = rankAtPlace;
    this.addresses = addresses;
    this.leaders = new int[addresses.size()];
    for (int rank = nodeOfRank.length - 1; rank >= 0; rank--) {
      leaders[nodeOfRank[rank]] = rank;
    }
  }

  /** The roster of ranks that gave these whereabouts, and came in this order. */
  static Roster of(List<Message.Whereabouts> byRank, List<Integer> byArrival) {
    Map<String, Integer> nodes = new HashMap<>();
    List<String> addresses = new ArrayList<>();
    int[] nodeOfRank = new int[byRank.size()];
    for (int rank = 0; rank < nodeOfRank.length; rank++) {
      Message.Whereabouts whereabouts = byRank.get(rank);
      if (nodes.putIfAbsent(whereabouts.node(), nodes.size()) == null) {
        // Only the root's host can have reached the root by loopback.
        addresses.add(Tcp.isLoopback(whereabouts.ip()) ? byRank.getFirst().ip() : whereabouts.ip());
      }
      nodeOfRank[rank] = Objects.requireNonNull(nodes.get(whereabouts.node()));
    }
    return new Roster(
        nodeOfRank, byArrival.stream().mapToInt(Integer::intValue).toArray(), addresses);
  }

  static Roster fromBytes(byte[] bytes) {
    WireReader in = new WireReader(bytes);
    int[] nodeOfRank = in.getInts();
    int[] rankAtPlace = in.getInts();
    List<String> addresses = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      addresses.add(in.getText());
    }
    if (countNodes(nodeOfRank) != addresses.size()
        || !isRootedOrder(rankAtPlace, nodeOfRank.length)) {
      throw new WireReader.Malformed("not a roster");
    }
    return new Roster(nodeOfRank, rankAtPlace, addresses);
  }

  /** The number of nodes, or -1 unless they are numbered by their lowest ranks. */
  private static int countNodes(int[] nodeOfRank) {
    int nodes = 0;
    for (int node : nodeOfRank) {
      if (node < 0 || node > nodes) {
        return -1;
      }
      nodes = Math.max(nodes, node + 1);
    }
    return nodes;
  }

  private static boolean isRootedOrder(int[] rankAtPlace, int ranks) {
    BitSet seen = new BitSet(ranks);
    for (int rank : rankAtPlace) {
      if (rank >= 0 && rank < ranks) {
        seen.set(rank);
      }
    }
    return ranks > 0
        && rankAtPlace.length == ranks
        && seen.cardinality() == ranks
        && rankAtPlace[0] == 0;
  }

  byte[] toBytes() {
    WireWriter out = new WireWriter().putInts(nodeOfRank).putInts(rankAtPlace).putInt(nodes());
    addresses.forEach(out::putText);
    return out.toBytes();
  }

  static int parentPlace(int place) {
    return (place - 1) / FAN_OUT;
  }

  public int ranks() {
    return nodeOfRank.length;
  }

  public int nodes() {
    return leaders.length;
  }

  public int nodeOf(int rank) {
    return nodeOfRank[rank];
  }

  public int leader(int node) {
    return leaders[node];
  }

  public List<Integer> leaders() {
    return Arrays.stream(leaders).boxed().toList();
  }

  /** A node's ranks, ascending. */
  public List<Integer> members(int node) {
    return IntStream.range(leaders[node], nodeOfRank.length)
        .filter(rank -> nodeOfRank[rank] == node)
        .boxed()
        .toList();
  }

  /** The address at which a node reached the root, or at which the root was reached. */
  public String address(int node) {
    return addresses.get(node);
  }

  int largestNode() {
    int[] sizes = new int[nodes()];
    Arrays.stream(nodeOfRank).forEach(node -> sizes[node]++);
    return Arrays.stream(sizes).max().orElseThrow();
  }

  /** The neighbour in the tree through which {@code from} reaches another rank. */
  int nextHop(int from, int to) {
    int own = placeOf(from);
    for (int place = placeOf(to); place > own; place = parentPlace(place)) {
      if (parentPlace(place) == own) {
        return rankAtPlace[place];
      }
    }
    return rankAtPlace[parentPlace(own)];
  }

  private int placeOf(int rank) {
    int place = 0;
    while (rankAtPlace[place] != rank) {
      place++;
    }
    return place;
  }
}
