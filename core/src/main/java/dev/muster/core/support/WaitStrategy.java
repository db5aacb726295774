package dev.muster.core.support;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits for something that announces itself to nobody. */
public interface WaitStrategy {
  /**
   * Asks ever more rarely until the answer is yes.
   *
   * @throws MusterException if the wait has to be given up
   */
  void until(BooleanSupplier ready);

  /** The strategy for work outside a job, which only the deadline ends. */
  static WaitStrategy upTo(Tasks tasks, Duration limit) {
    return ready -> {
      Deadline deadline = Deadline.after(tasks, limit);
      if (!Interrupts.deferred(() -> poll(tasks, ready, deadline))) {
        throw new MusterException(
            Result.TIMEOUT,
            "waiting for the driver",
            "another thread's driver call has not returned for " + Phrases.of(limit),
            "Take a thread dump to see which.");
      }
    };
  }

  /** Whether the answer was yes before the deadline. */
  static boolean poll(Tasks tasks, BooleanSupplier ready, Deadline deadline)
      throws InterruptedException {
    long start = tasks.nanoTime();
    while (!ready.getAsBoolean()) {
      long remaining = deadline.remainingNanos();
      if (remaining == 0) {
        return false;
      }
      tasks.sleep(Math.min(remaining, pauseAfter(tasks.nanoTime() - start)));
    }
    return true;
  }

  /** An eighth of the time waited so far. A sleep takes 50 us, which is more than most waits. */
  static long pauseAfter(long waitedNanos) {
    return waitedNanos < 50_000 ? 0 : Math.min(waitedNanos / 8, 20_000_000);
  }
}
