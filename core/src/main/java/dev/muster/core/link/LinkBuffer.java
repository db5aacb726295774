package dev.muster.core.link;

import dev.muster.core.control.Board;

/** The layout of a link buffer: a header, and then two areas with a slot for each rank. */
public record LinkBuffer(int ranks, long bufferSize) {
  static final int HEADER_BYTES = 4096;

  /** Where the maker leaves a token for the probe to read. */
  static final int TOKEN = 0;

  private static final int ECHOES = 64;
  private static final int SIGNALS = 1024;
  private static final int ALIGNMENT = 16;

  /** Where a peer's probe writes the token back. */
  static int echo(int rank) {
    return ECHOES + rank * Integer.BYTES;
  }

  /** The word that {@code from} sets at a barrier. */
  public long signal(int phase, int from) {
    return SIGNALS + (long) (phase * ranks + from) * Long.BYTES;
  }

  /** The room for one rank's data. Even a tiny buffer size leaves some. */
  public long slotBytes() {
    return Math.max(1, bufferSize / ((long) Board.PHASES * ranks * ALIGNMENT)) * ALIGNMENT;
  }

  /** Where {@code from} puts data before the barrier of that phase. */
  public long slot(int phase, int from) {
    return HEADER_BYTES + (phase * ranks + from) * slotBytes();
  }

  long bytes() {
    return slot(Board.PHASES, 0);
  }
}
