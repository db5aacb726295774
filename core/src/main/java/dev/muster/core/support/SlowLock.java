package dev.muster.core.support;

import dev.muster.platform.Tasks;
import java.util.function.Supplier;

/** A lock for slow driver calls: unlike a monitor, waiting for it can be given up. */
public final class SlowLock {
  private final Guard guard;
  private boolean taken;

  public SlowLock(Tasks tasks) {
    this.guard = new Guard(tasks);
  }

  public <T> T take(WaitStrategy wait, Supplier<T> work) {
    wait.until(() -> guard.get(this::tryTake));
    try {
      return work.get();
    } finally {
      guard.change(() -> taken = false);
    }
  }

  private boolean tryTake() {
    boolean wasFree = !taken;
    taken = true;
    return wasFree;
  }
}
