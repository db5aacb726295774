package dev.muster.core.device;

import dev.muster.Options;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.SharedList;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/**
 * Keeps a process's releases apart from its ranks' kernels.
 *
 * <p>A release may wait for the kernels of its own GPU and of that GPU's peers, and meanwhile the
 * driver holds up launches. If a running kernel waits for one of those launches, that is a
 * deadlock. So a release starts only while none of Muster's kernels is enqueued, and none is
 * launched during one. Each side raises its own flag and then looks at the other's, so launching
 * takes no lock.
 */
public final class LaunchGate {
  /** A rank that launches kernels. Any thread may ask it. */
  public interface Launcher {
    GpuProcessor gpu();

    /** Whether it is launching, or has kernels that have not ended. */
    boolean isBusy();

    /** Whether its kernels have failed, and hold their stream until the program reacts. */
    boolean isHolding();

    /** Whether a graph may run its kernels at any time. */
    boolean hasCaptured();
  }

  /**
   * For how long at a time a release holds launches back, so that steady work cannot starve it. It
   * must give way again, since a kernel may be waiting for one of them.
   */
  private static final Duration DRAIN_TIME = Duration.ofMillis(2);

  private final Tasks tasks;
  private final SharedList<Launcher> launchers = new SharedList<>();
  private final AtomicInteger releasing = new AtomicInteger();
  private final AtomicInteger delayed = new AtomicInteger();

  private LaunchGate(Tasks tasks) {
    this.tasks = tasks;
  }

  public static LaunchGate of(Platform platform) {
    return platform.self().once(LaunchGate.class, () -> new LaunchGate(platform.tasks()));
  }

  public void add(Launcher launcher) {
    launchers.add(launcher);
  }

  public void remove(Launcher launcher) {
    launchers.remove(launcher);
  }

  /** Whether a rank that has just called itself busy must take that back, and not launch yet. */
  public boolean isShut() {
    return releasing.get() > 0;
  }

  public boolean isBusy() {
    return launchers.get().stream().anyMatch(Launcher::isBusy);
  }

  /** Whether a release could start now, and could not meet a graph's kernels either. */
  public boolean isQuiet() {
    return !isBusy() && launchers.get().stream().noneMatch(Launcher::hasCaptured);
  }

  /** Whether releases must wait for the program to react to a failure. */
  public boolean isHeld() {
    return launchers.get().stream().anyMatch(Launcher::isHolding);
  }

  /** Whether a release is waiting for kernels that did not end at once. */
  public boolean hasDelayedRelease() {
    return delayed.get() > 0;
  }

  /** Makes a call that may wait for the kernels of some GPUs. */
  void pass(Predicate<GpuProcessor> affected, Runnable call) {
    if (!tryShut(affected)) {
      delayed.incrementAndGet();
      try {
        WaitStrategy.upTo(tasks, Options.MAX_TIMEOUT).until(() -> tryShut(affected));
      } finally {
        delayed.decrementAndGet();
      }
    }
    try {
      call.run();
    } finally {
      releasing.decrementAndGet();
    }
  }

  private boolean tryShut(Predicate<GpuProcessor> affected) {
    releasing.incrementAndGet();
    Deadline drained = Deadline.after(tasks, DRAIN_TIME);
    if (Interrupts.deferred(
        () -> WaitStrategy.poll(tasks, () -> busy(affected).isEmpty(), drained))) {
      return true;
    }
    releasing.decrementAndGet();
    // A kernel whose context is lost never ends, and nothing waits for it.
    List<Launcher> busy = busy(affected);
    if (!busy.isEmpty() && busy.stream().allMatch(each -> each.gpu().isLost())) {
      releasing.incrementAndGet();
      return true;
    }
    Interrupts.sleep(tasks, DRAIN_TIME.toNanos());
    return false;
  }

  private List<Launcher> busy(Predicate<GpuProcessor> affected) {
    return launchers.get().stream()
        .filter(each -> affected.test(each.gpu()) && each.isBusy())
        .toList();
  }
}
