package dev.muster.sim.os;

import java.util.ArrayDeque;
import java.util.Deque;

/** One direction of one connection. Packets arrive late, in order, and not across a cut. */
final class PacketQueue {
  private record Packet(long due, Runnable arrival) {}

  private final Internet internet;
  private final int from;
  private final int to;
  private final Deque<Packet> packets = new ArrayDeque<>(2);

  PacketQueue(Internet internet, int from, int to) {
    this.internet = internet;
    this.from = from;
    this.to = to;
  }

  void send(Runnable arrival) {
    packets.add(new Packet(internet.scheduler().now() + internet.delayNanos(from, to), arrival));
    if (packets.size() == 1) {
      deliver();
    }
  }

  /** For how long the oldest packet has been overdue, as it is only across a cut; or else 0. */
  long overdueNanos() {
    return packets.isEmpty() ? 0 : Math.max(0, internet.scheduler().now() - packets.getFirst().due);
  }

  /** Delivers what is due, and arranges to be called again for the rest. */
  void deliver() {
    while (!packets.isEmpty()) {
      long wait = packets.getFirst().due - internet.scheduler().now();
      if (wait > 0) {
        internet.scheduler().after(wait, this::deliver);
        return;
      } else if (internet.isCut(from, to)) {
        internet.stall(this);
        return;
      }
      // It stays queued meanwhile, so that what its arrival sends does not deliver a second time.
      packets.getFirst().arrival.run();
      packets.removeFirst();
    }
  }
}
