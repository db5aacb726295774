package dev.muster.sim.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Pages that cost nothing until they are written. */
final class PageTable {
  static final int PAGE = Pages.PAGE;
  private static final int LEAF = 512;
  private static final byte[][] NO_LEAF = {};

  private final byte[] blank;
  private byte[][][] leaves = new byte[0][][];

  /** {@code blank} is a {@link #constant}: what a page holds before it is written. */
  PageTable(byte[] blank) {
    this.blank = blank;
  }

  /** A page of one word that many places may share. One extra byte marks it as copy-on-write. */
  static byte[] constant(int word) {
    var page = ByteBuffer.allocate(PAGE + 1).order(ByteOrder.LITTLE_ENDIAN);
    while (page.position() < PAGE) {
      page.putInt(word);
    }
    return page.array();
  }

  byte[] toRead(long offset) {
    int top = (int) (offset / PAGE / LEAF);
    boolean written = top < leaves.length && leaves[top].length > 0;
    return written ? leaves[top][(int) (offset / PAGE % LEAF)] : blank;
  }

  byte[] toWrite(long offset) {
    byte[] page = toRead(offset);
    if (page.length != PAGE) {
      JavaHeap.requireRoom();
      page = Arrays.copyOf(page, PAGE);
      set(offset, page);
    }
    return page;
  }

  void set(long offset, byte[] page) {
    int top = (int) (offset / PAGE / LEAF);
    if (top >= leaves.length) {
      int known = leaves.length;
      leaves = Arrays.copyOf(leaves, Math.max(top + 1, 2 * known));
      Arrays.fill(leaves, known, leaves.length, NO_LEAF);
    }
    if (leaves[top].length == 0) {
      leaves[top] = new byte[LEAF][];
      Arrays.fill(leaves[top], blank);
    }
    leaves[top][(int) (offset / PAGE % LEAF)] = page;
  }

  @SuppressWarnings("ReferenceEquality") // Blank pages are shared constants.
  boolean isBlankLike(PageTable other) {
    return end() + other.end() == 0 && blank == other.blank;
  }

  void clear() {
    leaves = new byte[0][][];
  }

  /** The offset from which every page is blank. */
  long end() {
    return (long) leaves.length * LEAF * PAGE;
  }
}
