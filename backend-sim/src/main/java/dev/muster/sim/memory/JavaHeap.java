package dev.muster.sim.memory;

import java.lang.ref.Reference;
import java.lang.ref.SoftReference;

/**
 * Makes simulated memory be what runs out of Java heap, and not the bookkeeping that must report
 * it.
 */
final class JavaHeap {
  private static final int RESERVE_BYTES = 8 << 20;

  /** The JVM takes it back before it gives up, which leaves room to end the run in good order. */
  private static volatile SoftReference<byte[]> reserve = new SoftReference<>(null);

  private JavaHeap() {}

  /** Call it before taking a page. It throws {@link OutOfMemoryError} while some room is left. */
  @SuppressWarnings("ReachabilityFenceUsage") // It only keeps the allocation from being elided.
  static void requireRoom() {
    if (reserve.get() == null) {
      // The reserve alone would always fit where it has just been, and the JVM would collect for
      // ever.
      Reference.reachabilityFence(new byte[2 * RESERVE_BYTES]);
      reserve = new SoftReference<>(new byte[RESERVE_BYTES]);
    }
  }
}
