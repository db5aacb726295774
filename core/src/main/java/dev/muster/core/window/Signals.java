package dev.muster.core.window;

import dev.muster.core.memory.Segments;
import dev.muster.core.support.Owner;
import dev.muster.platform.Sockets;
import dev.muster.platform.Words;

/** Counts the signals from each rank of a node to each, in host memory that all of them map. */
final class Signals {
  private static final int LINE = 64;

  private final NodeCalls node;
  private final long address;
  private final long[] used;

  private Signals(NodeCalls node, long address) {
    this.node = node;
    this.address = address;
    this.used = new long[node.size()];
  }

  /** Makes the counts, together with the node's other ranks. */
  static Signals open(NodeCalls node, Owner owner) {
    long bytes = node.size() * rowBytes(node);
    Owner.Part briefly = node.owner().part();
    int made =
        node.leads() ? Segments.create(node.platform(), bytes, briefly.owner()) : Sockets.NONE;
    node.exchange().post("sharing signals", new byte[0], made, _ -> true);
    int received = node.exchange().collect(briefly.owner()).getFirst().descriptor();
    long address = Segments.map(node.platform(), node.leads() ? made : received, bytes, owner);
    node.barrier().meet();
    briefly.close();
    return new Signals(node, address);
  }

  void send(int to) {
    Words words = node.platform().words();
    long count = count(node.index(), to);
    words.store(count, words.load(count) + 1);
  }

  void await(int from) {
    var _ = node.barrier().awaitAtLeast(from, count(from, node.index()), ++used[from]);
  }

  private long count(int from, int to) {
    return address + from * rowBytes(node) + (long) to * Long.BYTES;
  }

  private static long rowBytes(NodeCalls node) {
    return Math.ceilDiv((long) node.size() * Long.BYTES, LINE) * LINE;
  }
}
