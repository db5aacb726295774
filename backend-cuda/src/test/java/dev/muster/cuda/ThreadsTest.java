package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.RobustMutexes;
import dev.muster.platform.Self;
import dev.muster.platform.Tasks;
import dev.muster.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Tasks, words, robustMutexes and the process, on real threads. */
@EnabledOnOs(OS.LINUX)
@Timeout(60)
class ThreadsTest {
  private static final long FOREVER = Long.MAX_VALUE;

  private final Platform platform = HostBackend.platform();
  private final Words words = platform.words();
  private final Tasks tasks = platform.tasks();
  private final RobustMutexes robustMutexes = platform.robustMutexes();
  private final long page = platform.memory().mapAnonymous(4096);
  private final long alarm = page + 64;

  @AfterEach
  void unmap() {
    platform.memory().unmap(page, 4096);
  }

  @Test
  void aWaitEndsOnItsTimeItsAlarmOrAnInterrupt() throws Exception {
    long start = tasks.nanoTime();
    assertThat(words.awaitChange(page, 0, alarm, 3_000_000)).isZero();
    assertThat(tasks.nanoTime() - start).isGreaterThanOrEqualTo(3_000_000);
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> words.awaitChange(page, 0, alarm, FOREVER))
        .isInstanceOf(InterruptedException.class);
    Tasks.Task ringer = tasks.start("ringer", () -> words.storeInt(alarm + 4, 1));
    assertThat(words.awaitChange(page, 0, alarm, FOREVER)).isZero();
    assertThat(ringer.join(FOREVER)).isTrue();
  }

  @Test
  void moreWaitersThanCoresTakeTurns() throws Exception {
    int threads = Math.min(32, 4 * Runtime.getRuntime().availableProcessors());
    try (var pool = Executors.newFixedThreadPool(threads)) {
      for (int i = 0; i < threads; i++) {
        long first = i;
        Future<?> _ =
            pool.submit(
                () -> {
                  for (long turn = first; turn < 20L * threads; turn += threads) {
                    long seen = words.load(page);
                    while (seen != turn) {
                      seen = words.awaitChange(page, seen, alarm, FOREVER);
                    }
                    words.store(page, turn + 1);
                  }
                  return null;
                });
      }
    }
    assertThat(words.load(page)).isEqualTo(20L * threads);
  }

  @Test
  void sleepsAndMonitorsHeedTimeAndInterrupts() throws Exception {
    long start = tasks.nanoTime();
    tasks.sleep(2_000_000);
    Tasks.Monitor monitor = tasks.newMonitor();
    monitor.lock();
    monitor.await(1000);
    assertThat(tasks.nanoTime() - start).isGreaterThanOrEqualTo(2_000_000);
    CompletableFuture<Boolean> daemon = new CompletableFuture<>();
    Tasks.Task sleeper =
        tasks.start(
            "sleeper",
            () -> {
              try {
                tasks.sleep(FOREVER);
              } catch (InterruptedException e) {
                monitor.lock();
                daemon.complete(Thread.currentThread().isDaemon());
                monitor.signalAll();
                monitor.unlock();
              }
            });
    assertThat(sleeper.join(0)).isFalse();
    sleeper.interrupt();
    while (!daemon.isDone()) {
      monitor.await(FOREVER);
    }
    monitor.unlock();
    assertThat(daemon).isCompletedWithValue(true);
  }

  @Test
  void aRobustMutexThatIsLetGoIsNotAbandoned() {
    robustMutexes.create(page);
    assertThat(robustMutexes.tryLock(page)).isTrue();
    assertThat(robustMutexes.tryLock(page)).isFalse();
    assertThat(robustMutexes.isAbandoned(page)).isFalse();
    robustMutexes.unlock(page);
    assertThat(robustMutexes.isAbandoned(page)).isFalse();
    LinuxTest.failsWith(Errno.EPERM, () -> robustMutexes.unlock(page));
  }

  @Test
  void aRobustMutexTellsEveryWatcherOfItsHoldersEnd() throws Exception {
    robustMutexes.create(page);
    tasks.start("holder", () -> robustMutexes.tryLock(page));
    while (!robustMutexes.isAbandoned(page)) {
      tasks.sleep(100_000);
    }
    assertThat(robustMutexes.tryLock(page)).isFalse();
    assertThat(robustMutexes.isAbandoned(page)).isTrue();
  }

  @Test
  void affinityBelongsToOneThread() throws Exception {
    Self self = platform.self();
    BitSet all = self.affinity();
    BitSet one = new BitSet();
    one.set(all.length() - 1);
    CompletableFuture<BitSet> bound = new CompletableFuture<>();
    tasks.start(
        "bound",
        () -> {
          self.setAffinity(one);
          bound.complete(self.affinity());
        });
    assertThat(bound.get()).isEqualTo(one);
    assertThat(self.affinity()).isEqualTo(all);
    LinuxTest.failsWith(Errno.EINVAL, () -> self.setAffinity(new BitSet()));
  }

  @Test
  void onceIsForTheWholeProcess() {
    record Token(int number) {}
    Token first = platform.self().once(Token.class, () -> new Token(1));
    assertThat(CudaBackend.platform().self().once(Token.class, () -> new Token(2))).isSameAs(first);
  }

  @Test
  void knowsItsProcess() {
    assertThat(platform.self().pid()).isEqualTo(ProcessHandle.current().pid());
    assertThat(platform.self().environment("PATH")).hasValue(System.getenv("PATH"));
    assertThat(platform.self().random(32)).hasSize(32).isNotEqualTo(platform.self().random(32));
    assertThat(Arrays.copyOfRange(platform.self().random(100_000), 99_968, 100_000))
        .isNotEqualTo(new byte[32]);
  }

  @Test
  void framesAreNeverSharedEvenWhenThePoolRunsDry() throws Exception {
    int threads = 1000;
    CountDownLatch allOpen = new CountDownLatch(threads);
    List<Future<Long>> readBack = new ArrayList<>();
    try (var pool = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < threads; i++) {
        long mine = i;
        readBack.add(
            pool.submit(
                () -> {
                  try (Frame frame = Frame.open()) {
                    long word = frame.word();
                    frame.putLong(word, mine);
                    allOpen.countDown();
                    allOpen.await();
                    return frame.getLong(word);
                  }
                }));
      }
    }
    for (int i = 0; i < threads; i++) {
      assertThat(readBack.get(i).get()).isEqualTo(i);
    }
  }
}
