package dev.muster.harness.concurrent;

import dev.muster.platform.Tasks;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Date;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** A reentrant lock with conditions, over a platform's monitors. */
public final class TaskLock implements Lock {
  private final Tasks tasks;
  private final TaskMonitor guard;
  // The owner really holds this, so that the simulator can say who waits for whom.
  private final Tasks.Monitor held;
  private int contenders;
  private int holds;
  private volatile @Nullable Thread owner;

  /** A lock that is free. */
  public TaskLock(Tasks tasks) {
    this.tasks = tasks;
    this.guard = new TaskMonitor(tasks);
    this.held = tasks.newMonitor();
  }

  @Override
  public void lock() {
    if (!isMine()) {
      guard.change(() -> ++contenders);
      held.lock();
      owner = Thread.currentThread();
    }
    holds++;
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    tryLock(TaskMonitor.FOREVER, TimeUnit.NANOSECONDS);
  }

  @Override
  public boolean tryLock() {
    return guard.get(this::takeIfFree);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return guard.await(unit.toNanos(time), this::takeIfFree);
  }

  @Override
  public void unlock() {
    requireMine();
    if (--holds == 0) {
      owner = null;
      held.unlock();
      guard.change(() -> --contenders);
    }
  }

  @Override
  public Condition newCondition() {
    return new TaskCondition();
  }

  private boolean takeIfFree() {
    if (!isMine()) {
      if (contenders > 0) {
        return false;
      }
      contenders++;
      held.lock();
      owner = Thread.currentThread();
    }
    holds++;
    return true;
  }

  private boolean isMine() {
    return Thread.currentThread().equals(owner);
  }

  private void requireMine() {
    if (!isMine()) {
      throw new IllegalMonitorStateException("this thread does not hold the lock");
    }
  }

  private final class TaskCondition implements Condition {
    private final Deque<Thread> waiters = new ArrayDeque<>();

    @Override
    public void await() throws InterruptedException {
      takeSignal(TaskMonitor.FOREVER);
    }

    @Override
    public boolean await(long time, TimeUnit unit) throws InterruptedException {
      return takeSignal(unit.toNanos(time));
    }

    @Override
    public void awaitUninterruptibly() {
      int before = enqueue();
      guard.awaitUninterruptibly(this::isSignalled);
      retake(before);
    }

    @Override
    public long awaitNanos(long nanos) throws InterruptedException {
      long start = tasks.nanoTime();
      takeSignal(nanos);
      return Math.max(nanos, 0) - (tasks.nanoTime() - start);
    }

    @Override
    @SuppressWarnings("JavaUtilDate") // The interface's.
    public boolean awaitUntil(Date deadline) throws InterruptedException {
      Instant now = new TaskClock(tasks).instant();
      return takeSignal(TimeUnit.NANOSECONDS.convert(Duration.between(now, deadline.toInstant())));
    }

    @Override
    public void signal() {
      requireMine();
      guard.change(() -> waiters.poll() != null);
    }

    @Override
    public void signalAll() {
      requireMine();
      guard.change(() -> waiters.removeIf(_ -> true));
    }

    private boolean takeSignal(long nanos) throws InterruptedException {
      int before = enqueue();
      try {
        return guard.await(nanos, this::isSignalled) || !withdraw();
      } catch (InterruptedException e) {
        if (withdraw()) {
          throw e;
        }
        // The signal came first, and must not be lost.
        Thread.currentThread().interrupt();
        return true;
      } finally {
        retake(before);
      }
    }

    private int enqueue() {
      requireMine();
      guard.change(() -> waiters.add(Thread.currentThread()));
      int before = holds;
      holds = 1;
      unlock();
      return before;
    }

    private boolean isSignalled() {
      return !waiters.contains(Thread.currentThread());
    }

    private boolean withdraw() {
      return guard.change(() -> waiters.remove(Thread.currentThread()));
    }

    private void retake(int before) {
      lock();
      holds = before;
    }
  }
}
