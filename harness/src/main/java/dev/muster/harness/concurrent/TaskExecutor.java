package dev.muster.harness.concurrent;

import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A fixed pool of a platform's tasks. Like the JDK's, it keeps its threads until it is shut down.
 */
public final class TaskExecutor extends AbstractExecutorService {
  private static final class Worker {
    Tasks.@Nullable Task thread;
    @Nullable Runnable job;
  }

  private final Tasks tasks;
  private final int size;
  private final TaskMonitor guard;
  private final Deque<Runnable> queue = new ArrayDeque<>();
  private final List<Worker> workers = new ArrayList<>();
  private final List<Tasks.Task> threads = new ArrayList<>();
  private boolean shutDown;

  /** A pool that starts a thread for each of its first {@code size} jobs. */
  public TaskExecutor(Tasks tasks, int size) {
    if (size < 1) {
      throw new IllegalArgumentException("a pool needs at least 1 thread, not " + size);
    }
    this.tasks = tasks;
    this.size = size;
    this.guard = new TaskMonitor(tasks);
  }

  @Override
  public void execute(Runnable job) {
    guard.change(
        () -> {
          if (shutDown) {
            throw new RejectedExecutionException("the executor is shut down");
          } else if (workers.size() < size) {
            hire();
          }
          return queue.add(job);
        });
  }

  @Override
  public void shutdown() {
    guard.change(() -> shutDown = true);
  }

  @Override
  public List<Runnable> shutdownNow() {
    return guard.change(
        () -> {
          List<Runnable> dropped = List.copyOf(queue);
          shutDown = true;
          queue.clear();
          threads.forEach(Tasks.Task::interrupt);
          return dropped;
        });
  }

  @Override
  public boolean isShutdown() {
    return guard.get(() -> shutDown);
  }

  @Override
  public boolean isTerminated() {
    return guard.get(this::isOver);
  }

  @Override
  public boolean awaitTermination(long time, TimeUnit unit) throws InterruptedException {
    return guard.await(unit.toNanos(time), this::isOver);
  }

  @Override
  public <T> List<Future<T>> invokeAll(
      Collection<? extends Callable<T>> jobs, long time, TimeUnit unit)
      throws InterruptedException {
    List<Future<T>> futures = new ArrayList<>();
    try {
      jobs.forEach(job -> futures.add(submit(job)));
      guard.await(unit.toNanos(time), () -> futures.stream().allMatch(Future::isDone));
      return futures;
    } finally {
      futures.forEach(future -> future.cancel(true));
    }
  }

  @Override
  public <T> T invokeAny(Collection<? extends Callable<T>> jobs)
      throws InterruptedException, ExecutionException {
    try {
      return invokeAny(jobs, TaskMonitor.FOREVER, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      throw new IllegalStateException("a wait without a time-out timed out", e);
    }
  }

  @Override
  public <T> T invokeAny(Collection<? extends Callable<T>> jobs, long time, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    if (jobs.isEmpty()) {
      throw new IllegalArgumentException("there is nothing to invoke");
    }
    List<Future<T>> futures = new ArrayList<>();
    Predicate<Future<T>> succeeded = future -> future.state() == Future.State.SUCCESS;
    try {
      jobs.forEach(job -> futures.add(submit(job)));
      if (!guard.await(
          unit.toNanos(time),
          () ->
              futures.stream().anyMatch(succeeded) || futures.stream().allMatch(Future::isDone))) {
        throw new TimeoutException();
      }
      return futures.stream().filter(succeeded).findFirst().orElse(futures.getLast()).get();
    } finally {
      futures.forEach(future -> future.cancel(true));
    }
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Callable<T> job) {
    return new TaskFuture<>(job, guard, this::interrupt);
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Runnable job, T result) {
    return newTaskFor(Executors.callable(job, result));
  }

  private boolean isOver() {
    return shutDown && workers.isEmpty();
  }

  private void hire() {
    Worker worker = new Worker();
    try {
      worker.thread = tasks.start("pool thread " + threads.size(), () -> work(worker));
    } catch (PlatformException e) {
      throw new RejectedExecutionException("no thread could be started", e);
    }
    workers.add(worker);
    threads.add(worker.thread);
  }

  private void work(Worker worker) {
    try {
      for (Runnable job = next(worker); job != null; job = next(worker)) {
        job.run();
      }
    } finally {
      guard.change(() -> retire(worker));
    }
  }

  private @Nullable Runnable next(Worker worker) {
    guard.awaitUninterruptibly(
        () -> {
          // An interrupt was meant for the job that has ended.
          Thread.interrupted();
          worker.job = queue.poll();
          return worker.job != null || shutDown;
        });
    return worker.job;
  }

  // A worker that a job's exception ended leaves a successor for the jobs that wait.
  private boolean retire(Worker worker) {
    boolean removed = workers.remove(worker);
    if (!queue.isEmpty()) {
      hire();
    }
    return removed;
  }

  private void interrupt(Runnable job) {
    guard.change(
        () -> {
          for (Worker worker : workers) {
            if (job.equals(worker.job) && worker.thread != null) {
              worker.thread.interrupt();
            }
          }
          return job;
        });
  }
}
