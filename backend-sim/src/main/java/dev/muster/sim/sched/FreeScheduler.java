package dev.muster.sim.sched;

import dev.muster.sim.Hang;
import dev.muster.sim.ProcessKilled;
import dev.muster.sim.Schedule;
import dev.muster.sim.SimulatedProcess;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Real threads in real time, under one lock. Any thread may call; activities run as calls end. */
public final class FreeScheduler extends Scheduler {
  private final ReentrantLock lock = new ReentrantLock();
  private final long origin = System.nanoTime();
  private final long limitNanos;
  private final ReadySet activities = new ReadySet(Schedule.uniform(), random());

  /** Who each real thread is in each process that it has called, its own first. */
  private final Map<Thread, List<SimThread>> identities = new HashMap<>();

  private final List<SimThread> blocked = new ArrayList<>();
  private final Map<StateMachine, Thread> alarms = new HashMap<>();
  private boolean inActivity;

  public FreeScheduler(long seed, long limitNanos) {
    super(seed);
    this.limitNanos = limitNanos;
  }

  @Override
  public String traceHash() {
    return "";
  }

  @Override
  public long now() {
    return System.nanoTime() - origin;
  }

  @Override
  public long readClock(SimThreadGroup threadGroup) {
    return now();
  }

  @Override
  public @Nullable SimThread caller() {
    List<SimThread> known = identities.get(Thread.currentThread());
    // A thread that only visits a process, such as a test's own, outlives it.
    return inActivity || known == null || !known.getFirst().started ? null : known.getFirst();
  }

  @Override
  public SimThread enter(SimThreadGroup threadGroup, String call, long question) {
    SimThread thread = self(threadGroup);
    thread.call = call;
    waitWhileStopped(thread);
    calls++;
    return thread;
  }

  @Override
  public SimThread self(SimThreadGroup threadGroup) {
    Thread real = Thread.currentThread();
    for (SimThread known : identities.getOrDefault(real, List.of())) {
      if (known.threadGroup == threadGroup) {
        return known;
      }
    }
    identities.keySet().removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    var visitor = new SimThread(this, threadGroup, real.getName(), _ -> real);
    identities.computeIfAbsent(real, _ -> new ArrayList<>()).add(visitor);
    return visitor;
  }

  @Override
  public void setStopped(SimThreadGroup threadGroup, boolean stopped) {
    threadGroup.stopped = stopped;
    blocked.forEach(Actor::wake);
    SimThread self = caller();
    if (stopped && self != null && self.threadGroup == threadGroup) {
      waitWhileStopped(self);
    }
  }

  @Override
  public void kill(SimThreadGroup threadGroup) {
    threadGroup.dead = true;
    setStopped(threadGroup, false);
  }

  @Override
  public Optional<Hang> runToEnd() {
    long deadline = deadlineIn(limitNanos);
    try {
      while (now() < deadline) {
        Optional<SimThread> left = exclusively(() -> threads.stream().findFirst());
        if (left.isEmpty()) {
          return Optional.empty();
        }
        left.get().thread.join(Duration.ofNanos(deadline - now()));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    List<Hang.Waiter> waiters =
        exclusively(() -> threads.stream().map(SimThread::describe).toList());
    return waiters.isEmpty()
        ? Optional.empty()
        : Optional.of(new Hang(Hang.Kind.TIME_LIMIT, waiters));
  }

  @Override
  public void unwind() {
    run(
        () -> {
          threads.forEach(thread -> kill(thread.threadGroup));
          List.copyOf(alarms.keySet()).forEach(StateMachine::sleep);
        });
  }

  @Override
  public <T> T exclusively(Supplier<T> action) {
    lock.lock();
    try {
      return action.get();
    } finally {
      leave();
    }
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A proxy equals only itself.
  public <T> T guard(Class<T> type, T part) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) ->
                method.getName().equals("equals")
                    ? proxy == arguments[0]
                    : callLocked(part, method, arguments)));
  }

  private @Nullable Object callLocked(Object part, Method method, Object[] arguments)
      throws Throwable {
    lock.lock();
    try {
      return method.invoke(part, arguments);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNull(e.getCause());
    } finally {
      leave();
    }
  }

  private void leave() {
    try {
      runActivities();
    } finally {
      lock.unlock();
    }
  }

  private void runActivities() {
    if (inActivity) {
      return;
    }
    inActivity = true;
    try {
      while (!activities.isEmpty()) {
        ((StateMachine) activities.pick(calls)).step();
      }
    } finally {
      inActivity = false;
    }
  }

  @Override
  Thread newThread(SimThread self, SimulatedProcess.Body body) {
    return Thread.ofPlatform().daemon().name(self.name()).unstarted(() -> live(self, body));
  }

  private void live(SimThread self, SimulatedProcess.Body body) {
    Throwable thrown = null;
    try {
      exclusively(() -> enter(self.threadGroup, "start", NEUTRAL));
      body.run();
    } catch (Throwable e) {
      thrown = e;
    }
    lock.lock();
    try {
      identities.remove(self.thread);
      retire(self, thrown);
    } finally {
      leave();
    }
  }

  @Override
  void launch(SimThread thread) {
    thread.started = true;
    identities.put(thread.thread, new ArrayList<>(List.of(thread)));
    thread.thread.start();
  }

  @Override
  void giveWay(SimThread thread) {
    // The lock is given up as the call ends.
  }

  @Override
  void block(SimThread thread, long deadline) {
    park(thread, deadline);
    waitWhileStopped(thread);
  }

  private void waitWhileStopped(SimThread thread) {
    while (thread.threadGroup.stopped) {
      boolean interrupted = Thread.interrupted();
      thread.waiting = true;
      park(thread, NEVER);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    if (thread.threadGroup.dead) {
      throw new ProcessKilled(thread.threadGroup.name);
    }
  }

  private void park(SimThread thread, long deadline) {
    blocked.add(thread);
    runActivities();
    boolean interrupted = false;
    while (thread.waiting && now() < deadline && !(interrupted && thread.interruptible)) {
      int holds = lock.getHoldCount();
      for (int i = 0; i < holds; i++) {
        lock.unlock();
      }
      LockSupport.parkNanos(deadline - now());
      interrupted |= Thread.interrupted();
      relock(holds);
    }
    thread.wake();
    blocked.remove(thread);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings("LockNotBeforeTry") // Takes back what park gave up; the callers unlock.
  private void relock(int holds) {
    for (int i = 0; i < holds; i++) {
      lock.lock();
    }
  }

  @Override
  void suspend(StateMachine activity, long deadline) {
    activities.remove(activity);
    cancelAlarm(activity);
    if (deadline != NEVER) {
      alarms.put(activity, Thread.startVirtualThread(() -> ringAt(deadline, activity)));
    }
  }

  private void ringAt(long deadline, StateMachine activity) {
    while (now() < deadline && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(deadline - now());
    }
    lock.lock();
    try {
      if (alarms.remove(activity, Thread.currentThread())) {
        activity.wake();
      }
    } finally {
      leave();
    }
  }

  private void cancelAlarm(StateMachine activity) {
    Thread alarm = alarms.remove(activity);
    if (alarm != null) {
      alarm.interrupt();
    }
  }

  @Override
  void resume(Actor actor) {
    switch (actor) {
      case SimThread thread -> LockSupport.unpark(thread.thread);
      case StateMachine activity -> {
        cancelAlarm(activity);
        activities.add(activity);
      }
    }
  }
}
