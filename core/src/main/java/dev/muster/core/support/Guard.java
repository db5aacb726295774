package dev.muster.core.support;

import dev.muster.platform.Tasks;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A platform monitor, used so that it is always unlocked and no change goes unsignalled. */
public final class Guard {
  private final Tasks.Monitor monitor;

  public Guard(Tasks tasks) {
    this.monitor = tasks.newMonitor();
  }

  /** Changes guarded state, and wakes those who wait on it. */
  public void change(Runnable change) {
    monitor.lock();
    try {
      change.run();
      monitor.signalAll();
    } finally {
      monitor.unlock();
    }
  }

  /** Runs under the lock, and wakes nobody. */
  public <T extends @Nullable Object> T get(Supplier<T> read) {
    monitor.lock();
    try {
      return read.get();
    } finally {
      monitor.unlock();
    }
  }

  /** Whether the condition came to hold in time. */
  public boolean await(BooleanSupplier condition, Deadline deadline) throws InterruptedException {
    monitor.lock();
    try {
      while (!condition.getAsBoolean()) {
        long remaining = deadline.remainingNanos();
        if (remaining == 0) {
          return false;
        }
        monitor.await(remaining);
      }
      return true;
    } finally {
      monitor.unlock();
    }
  }

  /** For clean-up, which an interrupt must not cut short. The interrupt stays set. */
  public boolean awaitUninterruptibly(BooleanSupplier condition, Deadline deadline) {
    return Interrupts.deferred(() -> await(condition, deadline));
  }
}
