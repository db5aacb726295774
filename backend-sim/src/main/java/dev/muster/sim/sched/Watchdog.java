package dev.muster.sim.sched;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Waits for a run by the wall clock. */
final class Watchdog {
  /** Patience is counted in looks, so that a pause of the whole JVM uses up only one. */
  private static final int LOOKS = 20;

  private Watchdog() {}

  /** Takes a permit; false if {@code progress} stood still for too long first. Keeps interrupts. */
  static boolean await(Semaphore finished, Duration patience, LongSupplier progress) {
    long interval = TimeUnit.NANOSECONDS.convert(patience) / LOOKS;
    boolean interrupted = false;
    long seen = progress.getAsLong();
    int idleLooks = 0;
    try {
      while (idleLooks < LOOKS) {
        try {
          if (finished.tryAcquire(interval, TimeUnit.NANOSECONDS)) {
            return true;
          }
          long latest = progress.getAsLong();
          idleLooks = latest == seen ? idleLooks + 1 : 0;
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
