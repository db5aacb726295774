package dev.muster.sim.os;

import dev.muster.platform.Resource;
import dev.muster.platform.Tasks;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimMonitor;
import dev.muster.sim.sched.SimThread;
import dev.muster.sim.sched.TaskHandle;
import java.util.HashMap;
import java.util.Map;

/** Threads, locks and time. A thread of any process may sleep or read the clock through this. */
final class SimTasks implements Tasks {
  private final Client client;
  private final Scheduler scheduler;
  private final Map<SimThread, Account.Entry> running = new HashMap<>();

  SimTasks(Client client) {
    this.client = client;
    this.scheduler = client.scheduler();
  }

  @Override
  public Task start(String name, Runnable body) {
    SimThread parent = client.act("pthread_create");
    SimThread child = scheduler.start(client.threadGroup(), name, body::run);
    child.setAffinity(parent.affinity());
    running.put(child, client.acquire(Resource.TASK, 0, 0, name));
    parent.published();
    return TaskHandle.of(child);
  }

  /** Notes the end of a thread. */
  void ended(SimThread thread) {
    Account.Entry entry = running.remove(thread);
    if (entry != null) {
      entry.release();
    }
  }

  @Override
  public Monitor newMonitor() {
    return scheduler.guard(Monitor.class, new SimMonitor(scheduler, client.threadGroup()));
  }

  @Override
  public long nanoTime() {
    return scheduler.readClock(client.threadGroup());
  }

  @Override
  public void sleep(long nanos) throws InterruptedException {
    SimThread thread = scheduler.enter(client.threadGroup(), "sleep", 0);
    SimThread.checkInterrupt();
    long deadline = scheduler.deadlineIn(nanos);
    while (scheduler.now() < deadline) {

      thread.awaitInterruptibly(deadline, () -> "the end of a sleep");
    }
  }
}
