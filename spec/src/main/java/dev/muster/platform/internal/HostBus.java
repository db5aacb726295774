package dev.muster.platform.internal;

import dev.muster.platform.Memory;
import dev.muster.platform.Words;
import java.lang.invoke.VarHandle;

/** Host memory, as the steps of a rank with no GPU reach it. */
public record HostBus(Memory memory, Words words) implements Interpreter.Bus {
  @Override
  public long load(long address) {
    return words.load(address);
  }

  @Override
  public void store(long address, long value) {
    words.storeRelease(address, value);
  }

  @Override
  public void storeFenced(long address, long value) {
    words.store(address, value);
  }

  @Override
  public void ring(long doorbell) {
    // The message must be visible before a peer that clears its doorbell looks again.
    VarHandle.fullFence();
    words.storeInt(doorbell, 1);
  }

  @Override
  public void copy(long[] to, int targets, long from, long bytes) {
    for (int i = 0; i < targets; i++) {
      memory.copy(to[i], from, bytes);
    }
  }

  @Override
  public void reduce(Reduction reduction) {
    memory.reduce(reduction);
  }
}
