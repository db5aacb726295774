package dev.muster.core.span;

import java.util.function.LongUnaryOperator;

/** Memory that grows to what is asked of it. What it outgrows stays until its owner unwinds. */
final class Workspace {
  private static final long LEAST = 4096;

  private final LongUnaryOperator allocate;
  private long address;
  private long bytes;

  Workspace(LongUnaryOperator allocate) {
    this.allocate = allocate;
  }

  long ofAtLeast(long needed) {
    if (address == 0 || needed > bytes) {
      bytes = Math.max(LEAST, Long.highestOneBit(2 * needed - 1));
      address = allocate.applyAsLong(bytes);
    }
    return address;
  }
}
