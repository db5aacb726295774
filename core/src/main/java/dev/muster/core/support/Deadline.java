package dev.muster.core.support;

import dev.muster.Options;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.function.LongSupplier;

/** A moment on a monotonic clock. */
public final class Deadline {
  private final LongSupplier clock;
  private final long at;

  private Deadline(LongSupplier clock, long at) {
    this.clock = clock;
    this.at = at;
  }

  public static Deadline after(Tasks tasks, Duration time) {
    return after(tasks::nanoTime, time);
  }

  public static Deadline after(LongSupplier clock, Duration time) {
    Duration bounded = time.compareTo(Options.MAX_TIMEOUT) > 0 ? Options.MAX_TIMEOUT : time;
    return new Deadline(clock, clock.getAsLong() + (time.isNegative() ? 0 : bounded.toNanos()));
  }

  public Deadline plus(Duration time) {
    return new Deadline(clock, at + time.toNanos());
  }

  /** The other must be on the same clock. */
  public Deadline orSooner(Deadline other) {
    return other.at - at < 0 ? other : this;
  }

  public long remainingNanos() {
    return Math.max(0, at - clock.getAsLong());
  }

  public boolean hasPassed() {
    return remainingNanos() == 0;
  }
}
