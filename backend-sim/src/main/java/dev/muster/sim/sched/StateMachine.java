package dev.muster.sim.sched;

/** Something that advances in steps, on whichever thread is scheduling. It begins asleep. */
public abstract non-sealed class StateMachine extends Actor {
  protected StateMachine(Scheduler scheduler) {
    super(scheduler);
    waiting = true;
  }

  /** Does one step. The activity is picked again unless it goes to sleep. */
  protected abstract void step();

  /** Takes no more steps until woken. */
  protected final void sleep() {
    sleepUntil(Scheduler.NEVER);
  }

  /** Takes no more steps until woken or until this time. */
  protected final void sleepUntil(long time) {
    epoch += waiting ? 1 : 0;
    waiting = true;
    scheduler.suspend(this, time);
  }
}
