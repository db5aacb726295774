package dev.muster.core.context;

import dev.muster.platform.Tasks;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;

/**
 * Monotonic time without the spans in which this process did not run. A rank that is stopped or
 * suspended must not take that for its peers' silence. The control loop reads the clock many times
 * a second, so a longer gap between two readings is such a span.
 */
public final class AwakeClock implements LongSupplier {
  private static final long LONGEST_GAP_NANOS = 400_000_000;

  private record Reading(long real, long awake) {}

  private final Tasks tasks;
  private final AtomicReference<Reading> last;

  public AwakeClock(Tasks tasks) {
    this.tasks = tasks;
    this.last = new AtomicReference<>(new Reading(tasks.nanoTime(), 0));
  }

  /** The nanoseconds since the clock was made. */
  @Override
  public long getAsLong() {
    while (true) {
      Reading before = Objects.requireNonNull(last.get());
      long real = tasks.nanoTime();
      long gap = Math.clamp(real - before.real(), 0, LONGEST_GAP_NANOS);
      Reading now = new Reading(real, before.awake() + gap);
      if (last.compareAndSet(before, now)) {
        return now.awake();
      }
    }
  }

  /** The last reading, which costs next to nothing and is at most a tick old. */
  public long coarse() {
    return Objects.requireNonNull(last.get()).awake();
  }
}
