package dev.muster.platform;

import dev.muster.Internal;
import dev.muster.platform.internal.Reduction;
import java.lang.foreign.MemorySegment;

/** Host memory. Every mapping that is made here can be read and written. */
public interface Memory {
  /** Views that end together. Any thread may use them. */
  interface Scope {
    /**
     * As {@link Memory#view}, but using it after {@link #close} throws. The memory's first view, in
     * any process, must be one of these: the simulator cannot otherwise make it.
     */
    MemorySegment view(long address, long bytes);

    /**
     * Ends the views, after which the memory can safely be unmapped.
     *
     * @throws IllegalStateException if it is closed, or a native call is using a view
     */
    void close();
  }

  /** Maps zeroed private memory. */
  @Call(value = "mmap", os = Errno.ENOMEM)
  @Acquires(Resource.MAPPING)
  long mapAnonymous(long bytes);

  /**
   * Maps the start of a file, shared. Touching a page that the file system cannot back is a bus
   * error, so {@linkplain Storage#reserve reserve} the pages first.
   */
  @Call(value = "mmap", os = Errno.ENOMEM)
  @Acquires(Resource.MAPPING)
  long mapShared(int descriptor, long bytes);

  /** Unmaps a whole mapping. */
  @Call("munmap")
  @Releases(Resource.MAPPING)
  void unmap(long address, long bytes);

  /** Whether all of a range is mapped in this process. */
  @Call("msync")
  boolean isMapped(long address, long bytes);

  /** Whether all of a range can be read, and if {@code written} be written, without a fault. */
  @Call("madvise")
  @Internal
  boolean isAccessible(long address, long bytes, boolean written);

  /** Copies between mapped ranges. */
  @Internal
  void copy(long to, long from, long bytes);

  /** Runs a reduction on mapped ranges. */
  @Internal
  void reduce(Reduction reduction);

  /** The bytes of a mapped range, not a copy. Using it after the range is unmapped is undefined. */
  MemorySegment view(long address, long bytes);

  /** Fills {@code target} from a mapped range. Unlike a view, the simulator checks it for races. */
  default void read(long address, MemorySegment target) {
    target.copyFrom(view(address, target.byteSize()));
  }

  /** Copies {@code source} to a mapped range. Unlike a view, the simulator checks it for races. */
  default void write(long address, MemorySegment source) {
    view(address, source.byteSize()).copyFrom(source);
  }

  /** Makes a scope. */
  Scope newScope();

  /** The size of an ordinary page. */
  long pageSize();

  /**
   * Faults in a mapped range that starts at a page. It gives {@code EFAULT} where a touch would be
   * a bus error, and {@code EINVAL} before Linux 5.14.
   */
  @Call(
      value = "madvise",
      os = {Errno.ENOMEM, Errno.EINVAL})
  void populate(long address, long bytes);
}
