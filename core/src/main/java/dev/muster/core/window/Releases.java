package dev.muster.core.window;

import dev.muster.core.support.Guard;
import dev.muster.platform.Tasks;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** The releases of what the user has closed, until the rank has time for them. Thread-safe. */
final class Releases {
  private record Release(boolean usesDriver, Runnable action) {}

  private final Guard guard;
  private final List<Release> waiting = new ArrayList<>();

  Releases(Tasks tasks) {
    this.guard = new Guard(tasks);
  }

  void add(boolean usesDriver, Runnable action) {
    guard.change(() -> waiting.add(new Release(usesDriver, action)));
  }

  /** Takes those that cannot block, oldest first. The question is asked only if it matters. */
  List<Runnable> takeDue(BooleanSupplier driverIsIdle) {
    List<Release> all = guard.get(() -> List.copyOf(waiting));
    boolean idle = all.stream().anyMatch(Release::usesDriver) && driverIsIdle.getAsBoolean();
    List<Release> due = all.stream().filter(release -> idle || !release.usesDriver()).toList();
    guard.change(() -> waiting.removeAll(due));
    return due.stream().map(Release::action).toList();
  }
}
