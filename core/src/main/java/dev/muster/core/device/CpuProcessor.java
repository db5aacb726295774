package dev.muster.core.device;

import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.Memory;
import java.lang.foreign.MemorySegment;

/** A rank with no GPU, which works in host memory. */
public record CpuProcessor(Memory memory) implements Processor {
  @Override
  public long pin(long hostAddress, long bytes, Owner owner) {
    return hostAddress;
  }

  @Override
  public long pinned(long hostAddress) {
    return hostAddress;
  }

  @Override
  public long identify(long address, long bytes, boolean written) {
    return memory.isAccessible(address, bytes, written) ? 1 : 0;
  }

  @Override
  public void zero(long address, long bytes, WaitStrategy wait) {
    memory.view(address, bytes).fill((byte) 0);
  }

  @Override
  public void write(long address, MemorySegment source, WaitStrategy wait) {
    memory.view(address, source.byteSize()).copyFrom(source);
  }

  @Override
  public void read(long address, MemorySegment target, WaitStrategy wait) {
    target.copyFrom(memory.view(address, target.byteSize()));
  }
}
