package dev.muster.sim.sched;

import dev.muster.platform.Tasks;
import org.jspecify.annotations.Nullable;

/** A reentrant lock with one condition. Threads of different processes may share one. */
public final class SimMonitor implements Tasks.Monitor {
  private final Scheduler scheduler;
  private final SimThreadGroup threadGroup;
  private final WaitQueue entrants = new WaitQueue();
  private final WaitQueue sleepers = new WaitQueue();
  private @Nullable SimThread owner;
  private int holds;

  public SimMonitor(Scheduler scheduler, SimThreadGroup threadGroup) {
    this.scheduler = scheduler;
    this.threadGroup = threadGroup;
  }

  @Override
  public void lock() {
    take(scheduler.enter(threadGroup, "Monitor.lock", Scheduler.NEUTRAL), 1);
  }

  @Override
  public void unlock() {
    SimThread thread = requireOwner("Monitor.unlock");
    if (--holds == 0) {
      release();
      thread.published();
    }
  }

  @Override
  public void await(long timeoutNanos) throws InterruptedException {
    SimThread thread = requireOwner("Monitor.await");
    SimThread.checkInterrupt();
    int held = holds;
    release();
    sleepers.add(thread);
    try {
      thread.awaitInterruptibly(scheduler.deadlineIn(timeoutNanos), () -> "a monitor's signal");
    } catch (InterruptedException e) {
      take(thread, held);
      throw e;
    }
    take(thread, held);
  }

  @Override
  public void signalAll() {
    requireOwner("Monitor.signalAll");
    sleepers.wakeAll();
  }

  private SimThread requireOwner(String call) {
    SimThread thread = scheduler.enter(threadGroup, call, Scheduler.PRIVATE);
    if (owner != thread) {
      throw new IllegalMonitorStateException(call + " without the lock");
    }
    return thread;
  }

  private void take(SimThread thread, int count) {
    while (owner != null && owner != thread) {
      entrants.add(thread);
      thread.await(Scheduler.NEVER, this::describe);
    }
    owner = thread;
    holds += count;
  }

  private void release() {
    owner = null;
    holds = 0;
    entrants.wakeAll();
  }

  private String describe() {
    return owner == null ? "a monitor" : "a monitor that " + owner.name() + " holds";
  }
}
