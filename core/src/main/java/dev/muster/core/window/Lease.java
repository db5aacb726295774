package dev.muster.core.window;

import dev.muster.core.control.Job;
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
 * the leases made from it. Thread-safe.
 */
final class Lease {
  private final Job job;
  private final Guard guard;
  private final Memory.Scope scope;
  private final Map<Long, MemorySegment> views = new HashMap<>();
  private final List<Runnable> atEnd = new ArrayList<>();
  private final List<Lease> sublets = new ArrayList<>();
  private volatile boolean over;

  /**
   * A lease that ends, at the latest, when {@code owner} unwinds.
   *
   * @param mappings the addresses of those in host memory, each of {@code bytes}
   */
  Lease(Job job, List<Long> mappings, long bytes, Owner owner) {
    this.job = job;
    Platform platform = job.platform();
    this.guard = new Guard(platform.tasks());
    this.scope = platform.memory().newScope();
    owner.push(this::end);
    // Before any address is given out, since a scope's view must be the memory's first.
    mappings.forEach(address -> views.put(address, scope.view(address, bytes)));
  }

  Lease sublet(List<Long> mappings, long bytes, Owner owner) {
    Lease sublet = new Lease(job, mappings, bytes, owner);
    guard.change(
        () -> {
          sublets.removeIf(Lease::isOver);
          sublets.add(sublet);
          if (over) {
            sublet.end();
          }
        });
    return sublet;
  }

  boolean isOver() {
    return over;
  }

  /** The view of a whole mapping. */
  MemorySegment view(long address) {
    return Objects.requireNonNull(views.get(address));
  }

  /** Has something run once, as the lease ends. */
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
            sublets.forEach(Lease::end);
            atEnd.forEach(Runnable::run);
            closeScope();
          }
        });
  }

  private void closeScope() {
    try {
      scope.close();
    } catch (IllegalStateException inUse) {
      // Unmapping under a native call or a channel's transfer would crash the process.
      views.keySet().forEach(StillPinned.of(job.platform())::add);
      job.log()
          .warn(
              "shared memory stays mapped, because it was closed while a native call was using it");
    }
  }
}
