package dev.muster.core.link;

import dev.muster.core.control.Board;

/**
 * The layout of a link buffer: a header, two areas with a slot for each rank, and then annexes,
 * each a smaller link buffer for a communicator that is split from this one.
 */
public record LinkBuffer(int ranks, long bufferSize) {
  public static final int ANNEXES = 4;

  /** Where the maker leaves a token for the probe to read. */
  static final int TOKEN = 0;

  private static final int ECHOES = 64;
  private static final int SIGNALS = 1024;
  private static final int ALIGNMENT = 16;
  private static final int AREAS = 2;
  private static final int PAGE = 4096;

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
    return Math.max(1, bufferSize / ((long) AREAS * ranks * ALIGNMENT)) * ALIGNMENT;
  }

  /** Where {@code from} puts data before the barrier of that phase. */
  public long slot(int phase, int from) {
    return headerBytes() + (phase * ranks + from) * slotBytes();
  }

  /** All slots of one phase. */
  public long areaBytes() {
    return ranks * slotBytes();
  }

  int headerBytes() {
    return Math.ceilDiv((int) signal(Board.PHASES, 0), PAGE) * PAGE;
  }

  /** The buffer size of a communicator in an annex. */
  public long annexSize() {
    return Math.max(1, bufferSize / (2 * ANNEXES));
  }

  long annex(int index) {
    long each = headerBytes() + Math.max(annexSize(), (long) AREAS * ranks * ALIGNMENT);
    return pages(slot(AREAS, 0)) + index * pages(each);
  }

  long bytes() {
    return annex(ANNEXES);
  }

  private static long pages(long bytes) {
    return Math.ceilDiv(bytes, PAGE) * PAGE;
  }
}
