package dev.muster.core.link;

import dev.muster.core.plan.Fifos;
import dev.muster.core.plan.Plan;
import dev.muster.platform.Port;

/**
 * The layout of a link buffer: the probe's words, each peer's control words, and each peer's slots.
 * Peers write to it, and only its owner reads it.
 */
record LinkBuffer(int ranks, int blocks, long roomForPeer) {
  /** Where the maker leaves a token for the probe to read. */
  static final int TOKEN = 0;

  private static final int ECHOES = 64;
  private static final int CONTROLS = 1024;
  private static final int PAGE = 4096;

  static LinkBuffer of(Plan plan) {
    return new LinkBuffer(
        plan.size(),
        plan.blocks(),
        Fifos.roomForPeer(plan.rank(0).bufferSize(), plan.size(), plan.hasCpuRank()));
  }

  /** Where a peer's probe writes the token back. */
  static int echo(int rank) {
    return ECHOES + rank * Integer.BYTES;
  }

  long control(int owner, int peer) {
    return CONTROLS + place(owner, peer) * blocks * Port.CONTROL_BYTES;
  }

  long data(int owner, int peer) {
    return headerBytes() + place(owner, peer) * roomForPeer;
  }

  /** The part that must start as zeros. */
  int headerBytes() {
    return Math.ceilDiv(CONTROLS + (ranks - 1) * blocks * Port.CONTROL_BYTES, PAGE) * PAGE;
  }

  long bytes() {
    return Math.ceilDiv(headerBytes() + (ranks - 1) * roomForPeer, PAGE) * PAGE;
  }

  /** A rank needs no room for itself. */
  private static long place(int owner, int peer) {
    return peer < owner ? peer : peer - 1;
  }
}
