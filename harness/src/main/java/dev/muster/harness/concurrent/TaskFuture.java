package dev.muster.harness.concurrent;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** A future that waits on its executor's guard, and only then asks the JDK's for the result. */
final class TaskFuture<T> extends FutureTask<T> {
  private final TaskMonitor guard;
  private final Consumer<Runnable> interrupter;

  TaskFuture(Callable<T> body, TaskMonitor guard, Consumer<Runnable> interrupter) {
    super(body);
    this.guard = guard;
    this.interrupter = interrupter;
  }

  @Override
  public boolean cancel(boolean interrupt) {
    boolean cancelled = super.cancel(false);
    if (cancelled && interrupt) {
      interrupter.accept(this);
    }
    return cancelled;
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    guard.await(TaskMonitor.FOREVER, this::isDone);
    return super.get();
  }

  @Override
  public T get(long time, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    if (!guard.await(unit.toNanos(time), this::isDone)) {
      throw new TimeoutException();
    }
    return super.get();
  }

  @Override
  protected void done() {
    guard.change(this::isDone);
  }
}
