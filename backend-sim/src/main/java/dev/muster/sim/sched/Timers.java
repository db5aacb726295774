package dev.muster.sim.sched;

import java.util.TreeSet;

/** The actors that wait for a time, soonest first. Among equals the lower id comes first. */
final class Timers {
  private final TreeSet<Actor> actors =
      new TreeSet<>(
          (a, b) ->
              a.deadline != b.deadline
                  ? Long.compare(a.deadline, b.deadline)
                  : Integer.compare(a.id, b.id));

  // Kept apart from the set, since every pick asks for it.
  private long next = Scheduler.NEVER;

  /** The soonest deadline, or {@link Scheduler#NEVER}. */
  long next() {
    return next;
  }

  /** Sets an actor's deadline, or with {@link Scheduler#NEVER} clears it. */
  void set(Actor actor, long deadline) {
    if (actor.deadline == deadline) {
      return;
    }
    if (actor.deadline != Scheduler.NEVER) {
      actors.remove(actor);
    }
    actor.deadline = deadline;
    if (deadline != Scheduler.NEVER) {
      actors.add(actor);
    }
    next = actors.isEmpty() ? Scheduler.NEVER : actors.first().deadline;
  }

  /** Wakes those whose time has come, which clears their deadlines. */
  void wakeDue(long now) {
    while (next <= now) {
      actors.first().wake();
    }
  }
}
