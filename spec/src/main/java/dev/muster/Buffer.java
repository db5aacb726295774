package dev.muster;

import java.lang.foreign.MemorySegment;

/**
 * Memory on a rank's device, or on the host for a CPU rank, that its peers have mapped, so that
 * collectives need no staging copy. It starts as zeros.
 *
 * <p>Reading and writing wait for the communicator's enqueued collectives, and count as calls on
 * it. They fail with {@code INVALID_ARGUMENT} outside the buffer, and {@code INVALID_USAGE} once it
 * is closed. The address, the size and {@link #close} may be used from any thread.
 *
 * <p>The buffer can still be read and written after the job has failed. Only bytes that a failed
 * operation was to write cannot be read, until they are written again: that throws the failure.
 */
public interface Buffer extends AutoCloseable {
  /**
   * The address, for kernels and other libraries.
   *
   * @throws MusterException {@code INVALID_USAGE} once the buffer or its communicator is closed
   */
  long address();

  /** The size in bytes. */
  long size();

  /** Copies all of {@code source} to this many bytes into the buffer. */
  void write(long offset, MemorySegment source);

  /** Fills {@code target} from this many bytes into the buffer. */
  void read(long offset, MemorySegment target);

  /** Copies values to the start of the buffer. */
  default void write(float[] values) {
    write(0, MemorySegment.ofArray(values));
  }

  /** The first {@code count} values. */
  default float[] readFloats(int count) {
    if (count < 0 || count > size() / Float.BYTES) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "reading a buffer",
          count + " values do not fit a buffer of " + size() + " bytes",
          "Stay within the buffer.");
    }
    float[] values = new float[count];
    read(0, MemorySegment.ofArray(values));
    return values;
  }

  /**
   * Gives the buffer up, without waiting. Its memory is freed soon after the operations that use it
   * have ended, on any communicator. If a graph uses it, or the job has failed, that is once the
   * communicator closes. Closing twice, or after the communicator, is harmless.
   */
  @Override
  void close();
}
