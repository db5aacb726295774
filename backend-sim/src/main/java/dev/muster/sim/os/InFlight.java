package dev.muster.sim.os;

/**
 * Counts a host's descriptors that have been sent and not received. All its processes are one
 * user's.
 */
final class InFlight {
  private final int limit;
  private int count;

  /** Linux holds the count to the sender's limit on open descriptors. */
  InFlight(int limit) {
    this.limit = limit;
  }

  boolean hasRoom() {
    return count <= limit;
  }

  void sent() {
    count++;
  }

  void landed() {
    count--;
  }
}
