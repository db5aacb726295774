package dev.muster.sim.sched;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** Waits for a run by the wall clock. */
final class RunWatchdog {
  /** Time is counted in looks, so that a pause of the whole JVM uses up only one. */
  private static final int LOOKS = 20;

  /** A thread that could run may only be short of a core, so it gets this many times as long. */
  private static final int BUSY_FACTOR = 4;

  private RunWatchdog() {}

  /** Takes a permit; false if {@code progress} stood still for too long first. Keeps interrupts. */
  static boolean await(
      Semaphore finished, Duration timeout, LongSupplier progress, BooleanSupplier busy) {
    long interval = TimeUnit.NANOSECONDS.convert(timeout) / LOOKS;
    boolean interrupted = false;
    long seen = progress.getAsLong();
    int idleLooks = 0;
    try {
      while (idleLooks < LOOKS * BUSY_FACTOR) {
        try {
          if (finished.tryAcquire(interval, TimeUnit.NANOSECONDS)) {
            return true;
          }
          long latest = progress.getAsLong();
          idleLooks = latest == seen ? idleLooks + (busy.getAsBoolean() ? 1 : BUSY_FACTOR) : 0;
          seen = latest;
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
      return false;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
