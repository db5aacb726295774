package dev.muster.sim.sched;

/** An action that runs once, after a delay. */
public final class Timer extends StateMachine {
  private final Runnable action;

  Timer(Scheduler scheduler, long delayNanos, Runnable action) {
    super(scheduler);
    this.action = action;
    sleepUntil(scheduler.deadlineIn(delayNanos));
  }

  /** Keeps the action from running. */
  public void cancel() {
    sleep();
  }

  @Override
  protected void step() {
    sleep();
    action.run();
  }
}
