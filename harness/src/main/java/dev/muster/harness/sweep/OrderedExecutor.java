package dev.muster.harness.sweep;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.function.Predicate;

/** Does numbered pieces of work side by side, and hands their results over in order. */
final class OrderedExecutor implements AutoCloseable {
  private static final int QUEUED_PER_THREAD = 8;

  private final ExecutorService pool;
  private final int window;

  OrderedExecutor(int threads) {
    this.pool =
        Executors.newFixedThreadPool(
            threads, Thread.ofPlatform().daemon().name("sweep-", 0).factory());
    this.window = threads == 1 ? 1 : threads * QUEUED_PER_THREAD;
  }

  /** Goes on while {@code taker} returns true. Work that was begun beyond that is thrown away. */
  <T> void forEach(int count, IntFunction<T> work, Predicate<T> taker) {
    Deque<Future<T>> pending = new ArrayDeque<>();
    int next = 0;
    try {
      while (next < count || !pending.isEmpty()) {
        while (next < count && pending.size() < window) {
          int index = next++;
          pending.add(pool.submit(() -> work.apply(index)));
        }
        if (!taker.test(result(pending.remove()))) {
          return;
        }
      }
    } finally {
      pending.forEach(future -> future.cancel(false));
    }
  }

  @Override
  public void close() {
    pool.close();
  }

  private static <T> T result(Future<T> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the sweep was interrupted");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException unchecked) {
        throw unchecked;
      }
      throw new IllegalStateException("a run could not be made", e.getCause());
    }
  }
}
