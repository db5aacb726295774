package dev.muster.sim.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Pages that cost nothing until they are written. */
final class PageTable {
  static final int PAGE = Pages.PAGE;
  private static final int LEAF = 512;

  private final byte[] blank;
  private byte[] @Nullable [] @Nullable [] leaves = new byte[0][][];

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
    byte[][] leaf = top < leaves.length ? leaves[top] : null;
    byte[] page = leaf == null ? null : leaf[(int) (offset / PAGE % LEAF)];
    return page == null ? blank : page;
  }

  byte[] toWrite(long offset) {
    byte[] page = toRead(offset);
    if (page.length != PAGE) {
      page = Arrays.copyOf(page, PAGE);
      set(offset, page);
    }
    return page;
  }

  void set(long offset, byte[] page) {
    int top = (int) (offset / PAGE / LEAF);
    if (top >= leaves.length) {
      leaves = Arrays.copyOf(leaves, Math.max(top + 1, 2 * leaves.length));
    }
    byte[][] leaf = leaves[top];
    if (leaf == null) {
      leaf = new byte[LEAF][];
      leaves[top] = leaf;
    }
    leaf[(int) (offset / PAGE % LEAF)] = page;
  }

  void clear() {
    leaves = new byte[0][][];
  }

  /** The offset from which every page is blank. */
  long end() {
    return (long) leaves.length * LEAF * PAGE;
  }
}
