package dev.muster.platform;

import java.lang.foreign.MemorySegment;

/** Host memory. Every mapping can be read and written. */
public interface Memory {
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

  /** The bytes of a mapped range, not a copy. Using it after the range is unmapped is undefined. */
  MemorySegment view(long address, long bytes);
}
