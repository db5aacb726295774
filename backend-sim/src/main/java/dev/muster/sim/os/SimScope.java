package dev.muster.sim.os;

import dev.muster.platform.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** Views that end together. Closing an arena stops every thread of the JVM, so it is made late. */
final class SimScope implements Memory.Scope {
  private final Memory memory;
  private @Nullable Arena arena;
  private volatile boolean closed;

  SimScope(Memory memory) {
    this.memory = memory;
  }

  @Override
  public MemorySegment view(long address, long bytes) {
    requireOpen();
    return confine(memory.view(address, bytes));
  }

  @Override
  public synchronized void close() {
    requireOpen();
    if (arena != null) {
      arena.close();
    }
    closed = true;
  }

  // The scope closes the arena, and the fence is there only to hold the reference.
  @SuppressWarnings({"restricted", "MustBeClosedChecker", "ReachabilityFenceUsage"})
  private synchronized MemorySegment confine(MemorySegment bytes) {
    requireOpen();
    arena = arena == null ? Arena.ofShared() : arena;
    // The garbage collector frees the bytes, so the view must keep them reachable.
    return bytes.reinterpret(arena, _ -> Reference.reachabilityFence(bytes));
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("Already closed");
    }
  }
}
