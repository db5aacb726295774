package dev.muster.sim.sched;

import dev.muster.platform.Tasks;

/** A simulated thread as other threads see it. */
public final class TaskHandle implements Tasks.Task {
  private final Scheduler scheduler;
  private final SimThread target;

  private TaskHandle(Scheduler scheduler, SimThread target) {
    this.scheduler = scheduler;
    this.target = target;
  }

  public static Tasks.Task of(SimThread target) {
    return target.scheduler.guard(Tasks.Task.class, new TaskHandle(target.scheduler, target));
  }

  @Override
  public boolean join(long timeoutNanos) throws InterruptedException {
    SimThread caller = scheduler.caller();
    if (caller == null && target.ended) {
      return true;
    }
    SimThreadGroup threadGroup = caller == null ? scheduler.outsiders : caller.threadGroup;
    SimThread thread = scheduler.enter(threadGroup, "Task.join", target.id);
    long deadline = scheduler.deadlineIn(timeoutNanos);
    while (!target.ended && scheduler.now() < deadline) {
      target.joiners.add(thread);
      thread.awaitInterruptibly(deadline, () -> "the end of " + target.name());
    }
    return target.ended;
  }

  @Override
  public void interrupt() {
    SimThread caller = scheduler.caller();
    if (caller != null) {
      scheduler.enter(caller.threadGroup, "Task.interrupt", Scheduler.ACTS);
    }
    target.interrupt();
    if (caller != null) {
      caller.published();
    }
  }
}
