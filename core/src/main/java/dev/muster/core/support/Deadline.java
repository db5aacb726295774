package dev.muster.core.support;

import dev.muster.Options;
import dev.muster.platform.Tasks;
import java.time.Duration;

/** A moment on the platform's clock. */
public final class Deadline {
  private final Tasks clock;
  private final long at;

  private Deadline(Tasks clock, long at) {
    this.clock = clock;
    this.at = at;
  }

  public static Deadline after(Tasks clock, Duration time) {
    Duration bounded = time.compareTo(Options.MAX_TIMEOUT) > 0 ? Options.MAX_TIMEOUT : time;
    return new Deadline(clock, clock.nanoTime() + (time.isNegative() ? 0 : bounded.toNanos()));
  }

  public Deadline plus(Duration time) {
    return new Deadline(clock, at + time.toNanos());
  }

  public Deadline orSooner(Deadline other) {
    return other.at - at < 0 ? other : this;
  }

  public long remainingNanos() {
    return Math.max(0, at - clock.nanoTime());
  }

  public boolean hasPassed() {
    return remainingNanos() == 0;
  }
}
