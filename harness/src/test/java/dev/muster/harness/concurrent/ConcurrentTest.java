package dev.muster.harness.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.harness.Rank;
import dev.muster.harness.junit.Simulated;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

@SuppressWarnings("LockNotBeforeTry") // The locks are what is tested.
class ConcurrentTest {
  private static Callable<Integer> after(Rank rank, int seconds) {
    return () -> {
      rank.sleep(Duration.ofSeconds(seconds));
      return seconds;
    };
  }

  @Simulated(ranks = 1)
  void theClockIsVirtual(Rank rank) throws InterruptedException {
    Instant start = rank.clock().instant();
    rank.sleep(Duration.ofMinutes(1));

    assertThat(Duration.between(start, rank.clock().instant()).toSeconds()).isEqualTo(60);
  }

  @Simulated(ranks = 1)
  void aLockExcludesAndIsReentrant(Rank rank) throws Exception {
    Lock lock = rank.newLock();
    int[] count = {0};
    Callable<Integer> increment =
        () -> {
          while (!lock.tryLock(1, TimeUnit.MILLISECONDS)) {
            rank.sleep(Duration.ZERO);
          }
          lock.lock();
          lock.unlock();
          int before = count[0];
          rank.sleep(Duration.ofMillis(2));
          count[0] = before + 1;
          lock.unlock();
          return before;
        };
    try (ExecutorService pool = rank.newExecutor(3)) {
      assertThat(pool.invokeAll(Collections.nCopies(5, increment)))
          .map(Future::resultNow)
          .containsExactlyInAnyOrder(0, 1, 2, 3, 4);
    }
    assertThatThrownBy(lock::unlock).isInstanceOf(IllegalMonitorStateException.class);
  }

  @Simulated(ranks = 1)
  @SuppressWarnings("WaitNotInLoop") // These conditions never wake for no reason.
  void aConditionWaitsForItsSignalOrItsTime(Rank rank) throws Exception {
    Lock lock = rank.newLock();
    Condition condition = lock.newCondition();
    lock.lock();
    try (ExecutorService pool = rank.newExecutor(1)) {
      assertThat(pool.submit(() -> lock.tryLock()).get()).isFalse();
      assertThat(condition.await(1, TimeUnit.SECONDS)).isFalse();
      pool.execute(
          () -> {
            lock.lock();
            condition.signal();
            lock.unlock();
          });
      assertThat(condition.awaitNanos(1_000_000_000)).isPositive();
    } finally {
      lock.unlock();
    }
  }

  @Simulated(ranks = 1)
  void futuresTimeOutFailAndAreCancelled(Rank rank) {
    Instant start = rank.clock().instant();
    try (ExecutorService pool = rank.newExecutor(1)) {
      Future<Integer> slow = pool.submit(after(rank, 60));
      Future<Integer> broken = pool.submit(() -> Integer.valueOf("x"));
      assertThatThrownBy(() -> slow.get(1, TimeUnit.SECONDS)).isInstanceOf(TimeoutException.class);
      assertThat(slow.cancel(true)).isTrue();
      assertThatThrownBy(slow::get).isInstanceOf(CancellationException.class);
      assertThatThrownBy(broken::get).isInstanceOf(ExecutionException.class);
    }
    assertThat(rank.clock().instant()).isBefore(start.plusSeconds(2));
  }

  @Simulated(ranks = 1)
  void invocationsKeepToVirtualTime(Rank rank) throws Exception {
    List<Callable<Integer>> jobs = List.of(after(rank, 9), after(rank, 2));
    try (ExecutorService pool = rank.newExecutor(2)) {
      assertThat(pool.invokeAny(jobs)).isEqualTo(2);
      assertThat(pool.invokeAll(jobs, 5, TimeUnit.SECONDS))
          .map(Future::state)
          .containsExactly(Future.State.CANCELLED, Future.State.SUCCESS);
    }
  }

  @Simulated(ranks = 1)
  void shuttingDownNowInterruptsAndReturnsWhatWaits(Rank rank) throws InterruptedException {
    ExecutorService pool = rank.newExecutor(1);
    Future<Integer> running = pool.submit(after(rank, 60));
    Future<Integer> waiting = pool.submit(after(rank, 60));
    rank.sleep(Duration.ofSeconds(1));

    assertThat(pool.shutdownNow()).singleElement().isSameAs(waiting);
    assertThat(pool.awaitTermination(1, TimeUnit.SECONDS)).isTrue();
    assertThat(running.exceptionNow()).isInstanceOf(InterruptedException.class);
    assertThatThrownBy(() -> pool.execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
  }
}
