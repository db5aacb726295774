package dev.muster.harness.concurrent;

import dev.muster.platform.Tasks;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** A monitor, with the waits that the classes of this package need. */
final class TaskMonitor {
  /** A time-out that never comes. */
  static final long FOREVER = Long.MAX_VALUE;

  private final Tasks tasks;
  private final Tasks.Monitor monitor;

  TaskMonitor(Tasks tasks) {
    this.tasks = tasks;
    this.monitor = tasks.newMonitor();
  }

  <T> T get(Supplier<T> reader) {
    monitor.lock();
    try {
      return reader.get();
    } finally {
      monitor.unlock();
    }
  }

  /** Changes the guarded state, and wakes all that wait on it. */
  <T> T change(Supplier<T> writer) {
    return get(
        () -> {
          monitor.signalAll();
          return writer.get();
        });
  }

  /** Waits until {@code attempt}, which may change the state, succeeds; says whether it did. */
  boolean await(long timeoutNanos, BooleanSupplier attempt) throws InterruptedException {
    long start = tasks.nanoTime();
    monitor.lock();
    try {
      while (!attempt.getAsBoolean()) {
        long left = timeoutNanos == FOREVER ? FOREVER : timeoutNanos - (tasks.nanoTime() - start);
        if (left <= 0) {
          return false;
        }
        monitor.await(left);
      }
      return true;
    } finally {
      monitor.unlock();
    }
  }

  void awaitUninterruptibly(BooleanSupplier attempt) {
    boolean interrupted = false;
    boolean done = false;
    while (!done) {
      try {
        done = await(FOREVER, attempt);
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
