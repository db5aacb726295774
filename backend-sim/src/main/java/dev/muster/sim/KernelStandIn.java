package dev.muster.sim;

import dev.muster.platform.Kernels;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * Java code that the simulator runs in place of a kernel, in stream order. It runs once for the
 * whole grid and in one step, so it must not wait or call the platform. You may implement it, but
 * not {@link Launch}.
 *
 * <p>Every access that it makes is checked, also for races. A stand-in that computes nothing can
 * declare its kernel's accesses instead: {@code KernelStandIn.NOTHING.reads(0).writes(1)}.
 */
@FunctionalInterface
public interface KernelStandIn {
  /** Does nothing. */
  KernelStandIn NOTHING = _ -> {};

  /** Does what the kernel does. */
  void run(Launch launch);

  /** This stand-in, also reading from each of these pointer arguments to its allocation's end. */
  default KernelStandIn reads(int... arguments) {
    return launch -> {
      for (int index : arguments) {
        launch.declareRead(launch.argument(index), launch.bytesFrom(launch.argument(index)));
      }
      run(launch);
    };
  }

  /** This stand-in, also writing from each of these pointer arguments to its allocation's end. */
  default KernelStandIn writes(int... arguments) {
    return launch -> {
      for (int index : arguments) {
        launch.declareWrite(launch.argument(index), launch.bytesFrom(launch.argument(index)));
      }
      run(launch);
    };
  }

  /**
   * One launch, and memory as its device sees it. A bad access ends the kernel, is reported as a
   * {@link Violation}, and leaves the context failed as on a real device.
   */
  interface Launch {
    /** The grid, the block and the dynamic shared memory. */
    Kernels.LaunchConfig config();

    /** The blocks in the grid, over all dimensions. */
    default int blocks() {
      Kernels.Dim3 grid = config().grid();
      return Math.toIntExact((long) grid.x() * grid.y() * grid.z());
    }

    /** The threads in a block, over all dimensions. */
    default int threads() {
      Kernels.Dim3 block = config().block();
      return block.x() * block.y() * block.z();
    }

    /** The bits of a parameter, counted from 0. */
    long argument(int index);

    /** All the bytes of a parameter, such as a struct. */
    ByteBuffer argumentBytes(int index);

    /** Counts as a read of a range, without making one. */
    void declareRead(long address, long bytes);

    /** Counts as a write to a range, which keeps its bytes. */
    void declareWrite(long address, long bytes);

    /** The bytes from an address to the end of its allocation; none from a null pointer. */
    long bytesFrom(long address);

    /**
     * A device-side assertion: if it fails, so does the context, with {@code CUDA_ERROR_ASSERT}.
     */
    void assertTrue(boolean condition);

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
