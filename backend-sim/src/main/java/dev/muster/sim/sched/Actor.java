package dev.muster.sim.sched;

/** What the scheduler can pick: a thread, or an activity that needs none. */
public abstract sealed class Actor permits SimThread, StateMachine {
  final Scheduler scheduler;
  final int id;

  /** Its place among those that can run, or -1. */
  int slot = -1;

  long priority;

  /** How often it has been picked since it last waited. */
  int streak;

  boolean waiting;
  long deadline = Scheduler.NEVER;

  /** Counts its wake-ups, so that a wait queue can tell an entry that is out of date. */
  long epoch;

  Actor(Scheduler scheduler) {
    this.scheduler = scheduler;
    this.id = scheduler.nextActorId();
    this.priority = scheduler.random().nextLong() >>> 1;
  }

  /** Lets it run again, if it is waiting. */
  public final void wake() {
    if (waiting) {
      waiting = false;
      epoch++;
      scheduler.resume(this);
    }
  }
}
