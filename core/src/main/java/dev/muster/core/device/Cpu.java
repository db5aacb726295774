package dev.muster.core.device;

import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.platform.Memory;
import java.lang.foreign.MemorySegment;

/** A rank with no GPU, which works in host memory. */
public record Cpu(Memory memory) implements Processor {
  @Override
  public long pin(long hostAddress, long bytes, Owner owner) {
    return hostAddress;
  }

  @Override
  public long pinned(long hostAddress) {
    return hostAddress;
  }

  @Override
  public boolean holds(long address, long bytes) {
    return memory.isMapped(address, bytes);
  }

  @Override
  public void zero(long address, long bytes, Patience patience) {
    memory.view(address, bytes).fill((byte) 0);
  }

  @Override
  public void write(long address, MemorySegment source, Patience patience) {
    memory.view(address, source.byteSize()).copyFrom(source);
  }

  @Override
  public void read(long address, MemorySegment target, Patience patience) {
    target.copyFrom(memory.view(address, target.byteSize()));
  }
}
