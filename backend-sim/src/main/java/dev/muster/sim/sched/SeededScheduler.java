package dev.muster.sim.sched;

import dev.muster.sim.Hang;
import dev.muster.sim.ProcessKilled;
import dev.muster.sim.Schedule;
import dev.muster.sim.SimulatedProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Virtual threads in virtual time. The thread that has the turn does the scheduling itself, wakes
 * the one that it picked, and parks.
 */
public final class SeededScheduler extends Scheduler {
  /** When to give up. */
  public record Limits(long nanos, long calls, Duration watchdog) {}

  private static final long CALL_NANOS = 1000;

  /** Reading the clock changes nothing, unless a thread does it this often with no call between. */
  private static final int FREE_CLOCK_READS = 1000;

  /** Now and then even a private call gives way, so that a loop of them meets the limits. */
  private static final int PRIVATE_CALLS_PER_TURN = 64;

  private static final int MOST_CALLS_WHILE_DEAD = 100_000;

  /** One pick in this many ignores priorities, so that busy tickers cannot starve an actor. */
  private static final int FAIRNESS_PERIOD = 256;

  private static final int FAIR_AFTER = 20_000;
  private static final int CROWD = 256;
  private static final long BRIEF_NANOS = 1_000_000;

  private final ReadySet ready;
  private final Timers timers = new Timers();
  private final Limits limits;
  private final Semaphore finished = new Semaphore(0);
  private long now;

  private long picks;
  private long nextLook;
  private int clockReads;
  private boolean unwinding;
  private Hang.@Nullable Kind hang;

  /** The thread that may run; null while an activity does. */
  private volatile @Nullable SimThread turn;

  /** The last thread to have had the turn, on which activities run. */
  private @Nullable SimThread lastToRun;

  /** Set when the watchdog gives up: from then on no thread may touch the world. */
  private volatile boolean abandoned;

  /** Hosts run side by side, so with more of them a call moves the common clock less. */
  private final long callNanos;

  public SeededScheduler(long seed, Schedule schedule, Limits limits, int hosts) {
    super(seed);
    this.callNanos = Math.max(1, CALL_NANOS / hosts);
    this.ready = new ReadySet(schedule, random());
    this.limits = limits;
  }

  @Override
  public long now() {
    return now;
  }

  @Override
  public @Nullable SimThread caller() {
    SimThread thread = turn;
    return thread != null && thread.thread == Thread.currentThread() ? thread : null;
  }

  @Override
  public SimThread enter(SimThreadGroup threadGroup, String call, long question) {
    SimThread thread = caller();
    if (abandoned || (thread == null && threadGroup.dead)) {
      throw new ProcessKilled(threadGroup.name);
    }
    if (thread == null) {
      throw new IllegalStateException(
          call
              + " was called outside the simulation's threads. Start threads with"
              + " rank.startThread or rank.newExecutor (without the harness, SimulatedProcess.start"
              + " or Tasks.start), or set freeRunning");
    }
    if (thread.threadGroup.dead) {
      if (++thread.callsWhileDead > MOST_CALLS_WHILE_DEAD) {
        strand(thread);
      }
      throw new ProcessKilled(thread.threadGroup.name);
    }
    thread.call = call;
    calls++;
    clockReads = 0;
    now += callNanos;
    record(thread, call.hashCode() + 31 * question);
    if (question == PRIVATE && calls % PRIVATE_CALLS_PER_TURN != 0) {
      return thread;
    }
    long backOff = 0;
    if (question == ACTS) {
      thread.spins.reset();
      thread.devicePolls.reset();
    } else if (question != NEUTRAL && question != PRIVATE) {
      backOff = thread.spins.ask(call.hashCode() + 31 * question);
    }
    if (backOff > 0) {
      thread.pause(now + backOff, () -> "a change that it keeps looking for");
    } else {
      handOver(thread);
    }
    return thread;
  }

  @Override
  public SimThread self(SimThreadGroup threadGroup) {
    return Objects.requireNonNull(turn);
  }

  @Override
  public boolean isDead(SimThreadGroup threadGroup) {
    return abandoned || threadGroup.dead;
  }

  @Override
  public long readClock(SimThreadGroup threadGroup) {
    if (caller() != null && ++clockReads > FREE_CLOCK_READS) {
      enter(threadGroup, "nanoTime", 0);
      clockReads = FREE_CLOCK_READS;
    }
    return now;
  }

  @Override
  public void setStopped(SimThreadGroup threadGroup, boolean stopped) {
    threadGroup.stopped = stopped;
    for (SimThread thread : threadGroup.threads) {
      if (stopped) {
        ready.remove(thread);
      } else if (!thread.waiting) {
        ready.add(thread);
      }
    }
    SimThread self = caller();
    if (stopped && self != null && self.threadGroup == threadGroup) {
      handOver(self);
    }
  }

  @Override
  public void kill(SimThreadGroup threadGroup) {
    threadGroup.dead = true;
    setStopped(threadGroup, false);
    threadGroup.threads.forEach(Actor::wake);
  }

  @Override
  public Optional<Hang> runToEnd() {
    if (!runUnderWatch()) {
      return Optional.of(abandon());
    }
    return Optional.ofNullable(hang)
        .map(kind -> new Hang(kind, threads.stream().map(SimThread::describe).toList()));
  }

  @Override
  public void unwind() {
    if (!abandoned && !threads.isEmpty()) {
      unwinding = true;
      List.copyOf(threads).forEach(thread -> kill(thread.threadGroup));
      if (!runUnderWatch()) {
        abandon();
      }
    }
  }

  @Override
  public <T> T exclusively(Supplier<T> action) {
    return action.get();
  }

  @Override
  public <T> T guard(Class<T> type, T part) {
    return part;
  }

  @Override
  Thread newThread(SimThread self, SimulatedProcess.Body body) {
    return Thread.ofVirtual().name(self.name()).unstarted(() -> live(self, body));
  }

  @Override
  void launch(SimThread thread) {
    resume(thread);
  }

  @Override
  void giveWay(SimThread thread) {
    handOver(thread);
  }

  @Override
  void block(SimThread thread, long deadline) {
    setAside(thread, deadline);
    handOver(thread);
  }

  @Override
  void suspend(StateMachine activity, long deadline) {
    setAside(activity, deadline);
  }

  @Override
  void resume(Actor actor) {
    timers.set(actor, NEVER);
    if (!(actor instanceof SimThread thread && thread.threadGroup.stopped)) {
      ready.add(actor);
    }
  }

  private void setAside(Actor actor, long deadline) {
    ready.remove(actor);
    timers.set(actor, deadline);
  }

  private void live(SimThread self, SimulatedProcess.Body body) {
    Throwable thrown = null;
    try {
      if (!self.threadGroup.dead) {
        body.run();
      }
    } catch (Throwable e) {
      thrown = e;
    }
    if (!abandoned) {
      leave(self, thrown);
    }
  }

  private void leave(SimThread thread, @Nullable Throwable thrown) {
    turn = null;
    ready.remove(thread);
    retire(thread, thrown);
    give(next());
  }

  /** Parks for good a dead thread that keeps catching the error which should unwind it. */
  private void strand(SimThread thread) {
    leave(thread, null);
    while (true) {
      Thread.interrupted();
      LockSupport.park();
    }
  }

  private void handOver(SimThread self) {
    SimThread next = next();
    if (next != self) {
      give(next);
      while (turn != self && !abandoned) {
        LockSupport.park();
        if (self.thread.isInterrupted()) {
          self.interruptKept = true;
          Thread.interrupted();
        }
      }
      if (self.interruptKept) {
        self.interruptKept = false;
        self.thread.interrupt();
      }
    } else if (turn != self) {
      turn = self;
    }
    if (self.threadGroup.dead || abandoned) {
      throw new ProcessKilled(self.threadGroup.name);
    }
  }

  private void give(@Nullable SimThread next) {
    if (next == null) {
      turn = null;
      finished.release();
      return;
    }
    boolean started = next.started;
    next.started = true;
    lastToRun = next;
    turn = next;
    if (started) {
      LockSupport.unpark(next.thread);
    } else {
      next.thread.start();
    }
  }

  /** Runs activities until a thread is picked; null once the run is over. */
  private @Nullable SimThread next() {
    while (!abandoned) {
      if (unwinding && threads.isEmpty()) {
        return null;
      }
      if (!unwinding && (now > limits.nanos || calls > limits.calls)) {
        return stop(now > limits.nanos ? Hang.Kind.TIME_LIMIT : Hang.Kind.CALL_LIMIT);
      }
      timers.wakeDue(now);
      if (ready.isEmpty() && !noticeInterrupts()) {
        if (timers.next() > limits.nanos) {
          return stop(timers.next() == NEVER ? Hang.Kind.DEADLOCK : Hang.Kind.TIME_LIMIT);
        }
        now = timers.next();
        continue;
      }
      Actor actor =
          ++picks > FAIR_AFTER && picks % FAIRNESS_PERIOD == 0 ? ready.any() : ready.pick(calls);
      if (actor instanceof SimThread thread) {
        return thread;
      }
      step((StateMachine) actor);
    }
    return null;
  }

  private void step(StateMachine activity) {
    if (unwinding) {
      activity.sleep();
    } else {
      turn = null;
      now += callNanos;
      record(activity, 0);
      activity.step();
    }
  }

  private @Nullable SimThread stop(Hang.Kind kind) {
    hang = threads.isEmpty() ? null : kind;
    return null;
  }

  /** Wakes the threads on which someone called {@link Thread#interrupt} behind our back. */
  private boolean noticeInterrupts() {
    // A crowd is idle thousands of times in each millisecond, too often to ask all of it each time.
    if (threads.size() > CROWD && picks < nextLook && timers.next() - now < BRIEF_NANOS) {
      return false;
    }
    nextLook = picks + threads.size();
    for (SimThread thread : threads) {
      if (thread.interruptible && (thread.thread.isInterrupted() || thread.interruptKept)) {
        thread.wake();
      }
    }
    return !ready.isEmpty();
  }

  /** Hands out the first turn and waits for the end; false if progress stopped first. */
  private boolean runUnderWatch() {
    give(next());
    return RunWatchdog.await(finished, limits.watchdog, () -> picks, this::isLastToRunBusy);
  }

  private boolean isLastToRunBusy() {
    SimThread thread = lastToRun;
    return thread != null && thread.thread.getState() == Thread.State.RUNNABLE;
  }

  private Hang abandon() {
    SimThread stuck = lastToRun;
    List<SimThread> all = List.copyOf(threads);
    var waiters = new ArrayList<Hang.Waiter>();
    if (stuck != null) {
      waiters.add(stuck.describe("something outside the simulator, after " + stuck.call));
    }
    all.stream().filter(thread -> thread != stuck).map(SimThread::describe).forEach(waiters::add);
    abandoned = true;
    all.forEach(thread -> thread.thread.interrupt());
    return new Hang(Hang.Kind.BLOCKED_OUTSIDE, waiters);
  }
}
