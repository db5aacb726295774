package dev.muster.core.window;

import dev.muster.core.context.Context;
import dev.muster.core.device.StillPinned;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The time during which users may touch some mappings. It ends before they are unmapped, and ends
 * the scopes made from it. Thread-safe.
 */
final class MappingScope {
  private final Context context;
  private final Guard guard;
  private final Memory.Scope memory;
  private final Map<Long, MemorySegment> views = new HashMap<>();
  private final List<Runnable> atEnd = new ArrayList<>();
  private final List<MappingScope> children = new ArrayList<>();
  private volatile boolean over;

  /**
   * A scope that ends, at the latest, when {@code owner} unwinds.
   *
   * @param mappings the addresses of those in host memory, each of {@code bytes}
   */
  MappingScope(Context context, List<Long> mappings, long bytes, Owner owner) {
    this.context = context;
    Platform platform = context.platform();
    this.guard = new Guard(platform.tasks());
    this.memory = platform.memory().newScope();
    owner.push(this::end);
    // Before any address is given out, since a scope's view must be the memory's first.
    mappings.forEach(address -> views.put(address, memory.view(address, bytes)));
  }

  MappingScope child(List<Long> mappings, long bytes, Owner owner) {
    MappingScope child = new MappingScope(context, mappings, bytes, owner);
    guard.change(
        () -> {
          children.removeIf(MappingScope::isOver);
          children.add(child);
          if (over) {
            child.end();
          }
        });
    return child;
  }

  boolean isOver() {
    return over;
  }

  /** The view of a whole mapping. */
  MemorySegment view(long address) {
    return Objects.requireNonNull(views.get(address));
  }

  /** Has something run once, as the scope ends. */
  void atEnd(Runnable action) {
    guard.change(
        () -> {
          if (over) {
            action.run();
          } else {
            atEnd.add(action);
          }
        });
  }

  void end() {
    guard.change(
        () -> {
          if (!over) {
            over = true;
            children.forEach(MappingScope::end);
            atEnd.forEach(Runnable::run);
            closeScope();
          }
        });
  }

  private void closeScope() {
    try {
      memory.close();
    } catch (IllegalStateException inUse) {
      // Unmapping under a native call or a channel's transfer would crash the process.
      views.keySet().forEach(StillPinned.of(context.platform())::add);
      context
          .log()
          .warn(
              "shared memory stays mapped, because it was closed while a native call was using it");
    }
  }
}
