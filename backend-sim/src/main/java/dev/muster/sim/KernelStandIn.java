package dev.muster.sim;

import java.lang.foreign.MemorySegment;

/**
 * Java code that the simulator runs in place of a kernel, in stream order. It runs once for the
 * whole grid and in one step, so it must not wait or call the platform. You may implement it, but
 * not {@link Launch}.
 */
@FunctionalInterface
public interface KernelStandIn {
  /** Does what the kernel does. */
  void run(Launch launch);

  /**
   * One launch, and memory as its device sees it. A bad access ends the kernel, is reported as a
   * {@link Violation}, and leaves the context failed as on a real device.
   */
  interface Launch {
    /** The blocks in the grid. */
    int blocks();

    /** The threads in a block. */
    int threads();

    /** The bits of a parameter, counted from 0. */
    long argument(int index);

    /** Reads an aligned 32-bit word. */
    int getInt(long address);

    /** Writes an aligned 32-bit word. */
    void setInt(long address, int value);

    /** Reads an aligned 64-bit word. */
    long getLong(long address);

    /** Writes an aligned 64-bit word. */
    void setLong(long address, long value);

    /** Fills {@code target} with the bytes at an address. */
    void read(long address, MemorySegment target);

    /** Copies {@code source} to an address. */
    void write(long address, MemorySegment source);

    /** Reads an aligned float. */
    default float getFloat(long address) {
      return Float.intBitsToFloat(getInt(address));
    }

    /** Writes an aligned float. */
    default void setFloat(long address, float value) {
      setInt(address, Float.floatToRawIntBits(value));
    }
  }
}
