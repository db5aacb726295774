package dev.muster;

import dev.muster.platform.IpcHandle;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;

/**
 * Named host memory that all ranks of a {@link Node} map. It holds as many whole elements as fit.
 *
 * <p>Using an element fails with {@code INVALID_USAGE} unless the object is open, and with {@code
 * INVALID_ARGUMENT} for an index outside it.
 */
public interface SharedObject extends AutoCloseable {
  /** The name. */
  String name();

  /** The size in bytes. */
  long size();

  /** The number of elements. */
  long length();

  /**
   * Opens the object together with the node's other ranks. The leader creates it in {@code
   * /dev/shm}, reserves its pages and tells the others, and removes the name once all have mapped
   * it. It starts as zeros.
   *
   * @throws MusterException {@code SYSTEM_ERROR} on every rank if there is no room; {@code
   *     RANK_MISMATCH} if names, types or sizes differ; {@code INVALID_USAGE} if it is open already
   */
  void open();

  /** The memory, while the object is open. It throws {@link IllegalStateException} after close. */
  Optional<MemorySegment> segment();

  /** Unmaps it here. That is harmless before it is open, twice, or after the communicator. */
  @Override
  void close();

  /** An IPC handle, and the size of the allocation that it opens. */
  record SizedHandle(IpcHandle handle, long bytes) {}

  /**
   * Values, which any thread may use. A barrier or a semaphore orders writes before reads.
   *
   * @param <T> their type
   */
  interface Array<T> extends SharedObject {
    /** Reads an element. */
    T get(long index);

    /** Writes an element. */
    void set(long index, T value);
  }

  /** Counting semaphores, each of which starts at 1. Using one is a call on the communicator. */
  interface Semaphores extends SharedObject {
    /**
     * Waits until the count is above 0, and lowers it.
     *
     * @throws MusterException {@code REMOTE_ERROR} as soon as a rank dies, or all others of the
     *     node have closed; {@code TIMEOUT}, naming the rank that lowered it last, or the next if
     *     that is this one
     */
    void acquire(long index);

    /** As {@link #acquire}, but gives false after a time below the job's time-out, and goes on. */
    boolean tryAcquire(long index, Duration timeout);

    /** Raises the count. Any rank may. */
    void release(long index);
  }
}
