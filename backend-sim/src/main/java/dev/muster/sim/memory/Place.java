package dev.muster.sim.memory;

import dev.muster.sim.sched.Actor;

/** Where in some pages an address leads. */
public record Place(Pages pages, long offset) {
  public long getLong() {
    return pages.getLong(offset);
  }

  public void setLong(long value) {
    pages.setLong(offset, value);
  }

  public int getInt() {
    return pages.getInt(offset);
  }

  public void setInt(int value) {
    pages.setInt(offset, value);
  }

  /** Wakes an actor at the next write to this word. */
  public void watch(Actor actor) {
    pages.watch(offset, actor);
  }
}
