package dev.muster.cuda.ffi;

import java.lang.foreign.MemorySegment;

/** All of this process's memory, as one segment whose offsets are addresses. */
public final class ProcessMemory {
  @SuppressWarnings("restricted")
  public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private ProcessMemory() {}
}
