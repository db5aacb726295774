package dev.muster.core.support;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits for something that announces itself to nobody. */
public interface Patience {
  /**
   * Asks ever more rarely until the answer is yes.
   *
   * @throws MusterException if the wait has to be given up
   */
  void until(BooleanSupplier ready);

  /** Patience for work outside a job, which only the deadline ends. */
  static Patience upTo(Tasks tasks, Duration limit) {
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

  /** Whether the answer was yes before the deadline. Sleeps an eighth of the time waited so far. */
  static boolean poll(Tasks tasks, BooleanSupplier ready, Deadline deadline)
      throws InterruptedException {
    long start = tasks.nanoTime();
    while (!ready.getAsBoolean()) {
      long remaining = deadline.remainingNanos();
      if (remaining == 0) {
        return false;
      }
      // A sleep takes at least 50 us, which is more than most of these waits.
      long waited = tasks.nanoTime() - start;
      tasks.sleep(waited < 50_000 ? 0 : Math.min(remaining, Math.min(waited / 8, 20_000_000)));
    }
    return true;
  }
}
