package dev.muster.sim.sched;

import java.util.ArrayList;
import java.util.List;

/** Those who wait for one thing. An actor may be in several queues; any wake-up ends them all. */
public final class WaitQueue {
  private record Entry(Actor actor, long epoch) {
    boolean isStale() {
      return actor.epoch != epoch;
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private int pruneAt = 4;

  /** Adds an actor that is about to wait. */
  public void add(Actor actor) {
    if (entries.size() >= pruneAt) {
      entries.removeIf(Entry::isStale);
      pruneAt = 2 * entries.size() + 4;
    }
    entries.add(new Entry(actor, actor.epoch));
  }

  /** Wakes all that still wait. */
  public void wakeAll() {
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      if (!entry.isStale()) {
        entry.actor.wake();
      }
    }
    entries.clear();
  }
}
