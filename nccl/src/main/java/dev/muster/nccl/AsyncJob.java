package dev.muster.nccl;

import dev.muster.MusterException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One communicator's calls that wait for other ranks, on a thread of their own. So one thread of
 * the program can make them for several ranks, need not wait, and can cancel them.
 */
final class AsyncJob {
  private final Thread thread;
  private final boolean awaited;
  private volatile boolean done;
  private volatile @Nullable MusterException error;

  /** With {@code awaited}, the caller gets the error. Otherwise it stays with the communicator. */
  AsyncJob(List<Runnable> calls, boolean awaited) {
    this.awaited = awaited;
    this.thread = Thread.ofPlatform().name("muster-nccl").daemon().unstarted(() -> run(calls));
  }

  void start() {
    try {
      thread.start();
    } catch (OutOfMemoryError noThread) {
      error = Errors.of(noThread);
      done = true;
    }
  }

  boolean isAwaited() {
    return awaited;
  }

  boolean isDone() {
    return done;
  }

  Optional<MusterException> error() {
    return Optional.ofNullable(error);
  }

  void throwIfFailed() {
    MusterException failure = error;
    if (failure != null) {
      throw failure;
    }
  }

  /** Each call keeps to its own deadline. An interrupt is passed on, and stays set. */
  void await() {
    try {
      thread.join();
    } catch (InterruptedException e) {
      cancel();
      Thread.currentThread().interrupt();
    }
  }

  void cancel() {
    thread.interrupt();
    await();
  }

  private void run(List<Runnable> calls) {
    try {
      calls.forEach(Runnable::run);
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      error = Errors.of(e);
    } finally {
      done = true;
    }
  }
}
