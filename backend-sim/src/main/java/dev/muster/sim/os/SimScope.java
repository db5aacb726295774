package dev.muster.sim.os;

import dev.muster.platform.Memory;
import dev.muster.sim.memory.Place;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Views that end together. Closing an arena stops every thread of the JVM, so it is made late. */
final class SimScope implements Memory.Scope {
  private final Client client;
  private final SimMemory memory;
  private final List<Arena> open;
  private @Nullable Arena arena;
  private boolean closed;

  /** {@code open} lists the arenas that must close with the process. */
  SimScope(Client client, SimMemory memory, List<Arena> open) {
    this.open = open;
    this.client = client;
    this.memory = memory;
  }

  @Override
  @SuppressWarnings("MustBeClosedChecker") // The scope closes the arena.
  public MemorySegment view(long address, long bytes) {
    client.ask("Memory.view", Scheduler.NEUTRAL);
    requireOpen();
    if (arena == null) {
      arena = Arena.ofShared();
      open.add(arena);
    }
    if (bytes == 0) {
      return arena.allocate(0);
    }
    Place place = memory.place(address, bytes, 1);
    return place.pages().view(place.offset(), bytes, arena);
  }

  @Override
  public void close() {
    requireOpen();
    if (arena != null && open.contains(arena)) {
      arena.close();
      open.remove(arena);
    }
    closed = true;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("Already closed");
    }
  }
}
