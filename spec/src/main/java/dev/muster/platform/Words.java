package dev.muster.platform;

import dev.muster.Internal;

/** Aligned words of mapped host memory, read and written with sequential consistency. */
public interface Words {
  /** Reads a 64-bit word. */
  long load(long address);

  /** Writes a 64-bit word. */
  void store(long address, long value);

  /** Writes a 64-bit word after all earlier accesses, but later reads may overtake it. */
  @Internal
  default void storeRelease(long address, long value) {
    store(address, value);
  }

  /**
   * Writes a 32-bit word after all earlier accesses, but later reads may overtake it. Halves of a
   * 64-bit word are little-endian.
   */
  void storeInt(long address, int value);

  /** Writes a 64-bit word if it holds {@code expected}, in one step, and says whether it did. */
  boolean compareAndSet(long address, long expected, long value);

  /**
   * Waits until the 64-bit word at {@code address} is not {@code seen}, the one at {@code alarm} is
   * not 0, or the time is up. The writer, which may be a device, need not wake anyone.
   *
   * @return the word at {@code address}
   */
  long awaitChange(long address, long seen, long alarm, long timeoutNanos)
      throws InterruptedException;
}
