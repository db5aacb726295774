package dev.muster.core.span;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.cluster.Roster;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** What the leaders of the nodes do among themselves, during one operation. */
record Leaders(Roster roster, int own, Wire wire, Workspace incoming, Node node) {
  /** A large reduction goes in segments, so that what arrives is still in the cache when added. */
  private static final long SEGMENT_BYTES = 2 * Wire.PIECE_BYTES;

  /** Up to here, fewer steps matter more than fewer bytes. */
  private static final long SMALL_BYTES = 32 << 10;

  /** All leaders get the same bits. {@code from} may be {@code to}. */
  void allReduce(long from, long to, long count, DataType type, ReduceOp op) {
    long each = SEGMENT_BYTES / type.bytes();
    boolean offloaded = count > 0 && wire.offersAllReduce(type, op);
    if (offloaded) {
      // The network would not notice that leaders disagree.
      new Segment(this, 0, type, op).reduce(0, 0);
    }
    for (long start = 0; start == 0 || start < count; start += each) {
      long offset = start * type.bytes();
      long length = Math.min(each, count - start);
      if (offloaded) {
        wire.allReduce(
            node,
            IntStream.range(0, roster.nodes()).mapToObj(roster::leader).toList(),
            from + offset,
            to + offset,
            length,
            type,
            op);
      } else {
        new Segment(this, to + offset, type, op).reduce(from + offset, length);
      }
    }
  }

  /** Down a binomial tree from the node {@code source}. */
  void broadcast(long address, long bytes, int source) {
    int nodes = roster.nodes();
    int place = Math.floorMod(own - source, nodes);
    if (place > 0) {
      exchange(
          List.of(),
          List.of(leg((source + place - Integer.highestOneBit(place)) % nodes, address, bytes)));
    }
    for (int step = Math.max(1, 2 * Integer.highestOneBit(place));
        place + step < nodes;
        step *= 2) {
      exchange(List.of(leg((own + step) % nodes, address, bytes)), List.of());
    }
  }

  /** Each step doubles the nodes whose ranks' blocks a leader has, each at its rank's place. */
  void allGather(long address, long blockBytes) {
    int nodes = roster.nodes();
    for (int have = 1; have < nodes; have *= 2) {
      int passed = Math.min(have, nodes - have);
      int ahead = (own + have) % nodes;
      exchange(
          blocks(Math.floorMod(own - have, nodes), own, passed, address, blockBytes),
          blocks(ahead, ahead, passed, address, blockBytes));
    }
  }

  /** The runs of blocks that belong to {@code count} nodes from {@code first} on. */
  private List<Leg> blocks(int peer, int first, int count, long address, long blockBytes) {
    BitSet ranks = new BitSet();
    for (int rank = 0; rank < roster.ranks(); rank++) {
      ranks.set(rank, Math.floorMod(roster.nodeOf(rank) - first, roster.nodes()) < count);
    }
    List<Leg> legs = new ArrayList<>();
    for (int start = ranks.nextSetBit(0);
        start >= 0;
        start = ranks.nextSetBit(ranks.nextClearBit(start))) {
      legs.add(
          leg(
              peer,
              address + start * blockBytes,
              (ranks.nextClearBit(start) - start) * blockBytes));
    }
    return legs;
  }

  private Leg leg(int peerNode, long address, long bytes) {
    return new Leg(roster.leader(peerNode), address, bytes, node.signature());
  }

  private void exchange(List<Leg> sends, List<Leg> receives) {
    wire.exchange(node, sends, receives);
  }

  /**
   * One segment's all-reduce over a hypercube of nodes. Those beyond the largest power of two hand
   * their part to a node in it, and get the result back.
   */
  private record Segment(Leaders leaders, long to, DataType type, ReduceOp op) {
    void reduce(long from, long count) {
      int own = leaders.own();
      int cube = Integer.highestOneBit(leaders.roster().nodes());
      if (own >= cube) {
        leaders.exchange(legs(own - cube, from, count), List.of());
        leaders.exchange(List.of(), legs(own - cube, to, count));
        return;
      }
      boolean helps = own + cube < leaders.roster().nodes();
      long source = helps ? combine(own + cube, List.of(), from, to, count) : from;
      if (count * type.bytes() <= SMALL_BYTES) {
        for (int bit = 1; bit < cube; bit *= 2) {
          source = combine(own ^ bit, legs(own ^ bit, source, count), source, to, count);
        }
      } else {
        halve(source, to, count, 1, cube);
      }
      if (helps) {
        leaders.exchange(legs(own + cube, to, count), List.of());
      }
    }

    /** Partners split the range, each finishes its half with the rest, and they swap results. */
    private void halve(long source, long target, long count, int bit, int cube) {
      if (bit == cube) {
        return;
      }
      int partner = leaders.own() ^ bit;
      boolean keepsLow = leaders.own() < partner;
      long low = count / 2;
      long kept = keepsLow ? low : count - low;
      long keptAt = keepsLow ? 0 : low * type.bytes();
      long givenAt = keepsLow ? low * type.bytes() : 0;
      var _ =
          combine(
              partner,
              legs(partner, source + givenAt, count - kept),
              source + keptAt,
              target + keptAt,
              kept);
      halve(target + keptAt, target + keptAt, kept, 2 * bit, cube);
      leaders.exchange(
          legs(partner, target + keptAt, kept), legs(partner, target + givenAt, count - kept));
    }

    /** Both partners put the lower node's values first, so they compute the same bits. */
    private long combine(int partner, List<Leg> sends, long source, long target, long count) {
      long theirs = leaders.incoming().ofAtLeast(count * type.bytes());
      leaders.exchange(sends, legs(partner, theirs, count));
      leaders
          .node()
          .reduce(
              target,
              leaders.own() < partner ? List.of(source, theirs) : List.of(theirs, source),
              count,
              type,
              type,
              op,
              1);
      return target;
    }

    private List<Leg> legs(int peerNode, long address, long count) {
      return List.of(leaders.leg(peerNode, address, count * type.bytes()));
    }
  }
}
