package dev.muster.core.device;

import dev.muster.Options;
import dev.muster.core.support.Patience;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Keeps a process's releases apart from its ranks' launches.
 *
 * <p>A release may wait for running kernels, and meanwhile the driver holds up every launch in the
 * context. Between the launches of two ranks whose kernels wait for each other, that is a deadlock.
 * So a release starts only while no rank is <i>exposed</i>, having launched such a kernel before
 * its partners are known to have, and no rank becomes exposed during one. Each side raises its own
 * flag and then looks at the other's, so that launching takes no lock.
 */
public final class LaunchGate {
  private final Tasks tasks;
  private final AtomicReference<List<BooleanSupplier>> ranks = new AtomicReference<>(List.of());
  private final AtomicInteger wanted = new AtomicInteger();
  private final AtomicInteger releasing = new AtomicInteger();

  private LaunchGate(Tasks tasks) {
    this.tasks = tasks;
  }

  static LaunchGate of(Platform platform) {
    return platform.self().once(LaunchGate.class, () -> new LaunchGate(platform.tasks()));
  }

  /** Has releases ask whether a rank is exposed. */
  public void watch(BooleanSupplier isExposed) {
    ranks.updateAndGet(all -> Stream.concat(all.stream(), Stream.of(isExposed)).toList());
  }

  public void forget(BooleanSupplier isExposed) {
    ranks.updateAndGet(all -> all.stream().filter(Predicate.not(isExposed::equals)).toList());
  }

  /** Whether a new operation should let a release go first, which could otherwise starve. */
  public boolean isWanted() {
    return wanted.get() > 0;
  }

  /** Whether a rank that has just called itself exposed must take that back, and not launch yet. */
  public boolean isShut() {
    return releasing.get() > 0;
  }

  /**
   * Makes a call that may wait for kernels. A rank's exposure ends at its time-out at the latest.
   */
  void pass(Runnable call) {
    wanted.incrementAndGet();
    try {
      if (!tryShut()) {
        Patience.upTo(tasks, Options.MAX_TIMEOUT).until(this::tryShut);
      }
      try {
        call.run();
      } finally {
        releasing.decrementAndGet();
      }
    } finally {
      wanted.decrementAndGet();
    }
  }

  private boolean tryShut() {
    releasing.incrementAndGet();
    for (BooleanSupplier isExposed : Objects.requireNonNull(ranks.get())) {
      if (isExposed.getAsBoolean()) {
        releasing.decrementAndGet();
        return false;
      }
    }
    return true;
  }
}
