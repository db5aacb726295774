package dev.muster.core.window;

import dev.muster.core.memory.Segments;
import dev.muster.core.support.Owner;
import dev.muster.platform.Sockets;
import dev.muster.platform.Words;

/** Counts the signals from each rank of a node to each, in host memory that all of them map. */
final class Signals {
  private static final int LINE = 64;

  private final Party party;
  private final long address;
  private final long[] used;

  private Signals(Party party, long address) {
    this.party = party;
    this.address = address;
    this.used = new long[party.size()];
  }

  /** Makes the counts, together with the node's other ranks. */
  static Signals open(Party party, Owner owner) {
    long bytes = party.size() * rowBytes(party);
    Owner.Part briefly = party.owner().part();
    int made =
        party.leads() ? Segments.create(party.platform(), bytes, briefly.owner()) : Sockets.NONE;
    party.exchange().post("sharing signals", new byte[0], made, _ -> true);
    int received = party.exchange().collect(briefly.owner()).getFirst().descriptor();
    long address = Segments.map(party.platform(), party.leads() ? made : received, bytes, owner);
    party.meeting().barrier();
    briefly.close();
    return new Signals(party, address);
  }

  void send(int to) {
    Words words = party.platform().words();
    long count = count(party.index(), to);
    words.store(count, words.load(count) + 1);
  }

  void await(int from) {
    var _ = party.meeting().awaitAtLeast(from, count(from, party.index()), ++used[from]);
  }

  private long count(int from, int to) {
    return address + from * rowBytes(party) + (long) to * Long.BYTES;
  }

  private static long rowBytes(Party party) {
    return Math.ceilDiv((long) party.size() * Long.BYTES, LINE) * LINE;
  }
}
