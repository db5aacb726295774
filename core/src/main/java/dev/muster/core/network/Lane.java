package dev.muster.core.network;

import dev.muster.platform.Port;

/** Carries one FIFO's messages over the network. Only the proxy uses it. */
sealed interface Lane permits NetLane, CollNetLane {
  /** Which FIFO, as this rank sees it. */
  record Id(int peer, Port.Fifo fifo, int block, boolean outgoing) {}

  Id id();

  /** Does what it can without waiting, and says whether anything moved. */
  boolean advance();
}
