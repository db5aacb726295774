package dev.muster.core.device;

import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import java.lang.foreign.MemorySegment;

/** What a rank computes on. Addresses are as it sees them. */
public sealed interface Processor permits GpuProcessor, CpuProcessor {
  /** Makes mapped host memory reachable until {@code owner} unwinds, and gives its address. */
  long pin(long hostAddress, long bytes, Owner owner);

  /** The address of host memory that a rank of this kind, in this process, has pinned. */
  long pinned(long hostAddress);

  /**
   * 0 unless all of a range is memory that this can be asked to work on. Otherwise a number that
   * differs, where that can be told, once the memory has been freed and its address used again.
   */
  long identify(long address, long bytes, boolean written);

  /** Zeroes a whole number of 32-bit words, and waits until they are. */
  void zero(long address, long bytes, WaitStrategy wait);

  /** Copies, and waits until the bytes have arrived. */
  void write(long address, MemorySegment source, WaitStrategy wait);

  void read(long address, MemorySegment target, WaitStrategy wait);
}
