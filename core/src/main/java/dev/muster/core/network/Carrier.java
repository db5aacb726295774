package dev.muster.core.network;

import java.util.List;

/** A network that is open for one rank. */
interface Carrier {
  /** Returns once every piece has been sent or received. */
  void exchange(List<Piece> sends, List<Piece> receives);

  /** Notes memory that stays mapped until the network has closed. */
  default void register(long address, long bytes) {}
}
