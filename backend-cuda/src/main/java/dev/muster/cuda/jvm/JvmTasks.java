package dev.muster.cuda.jvm;

import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** The JDK's threads, locks and clock. */
public final class JvmTasks implements Tasks {
  /** A park takes at least 50 us, so a much shorter sleep spins. */
  private static final long SHORTEST_PARK_NANOS = 16_000;

  @Override
  public Task start(String name, Runnable body) {
    Thread thread = new Thread(null, body, name, 0, false);
    thread.setDaemon(true);
    try {
      thread.start();
    } catch (OutOfMemoryError refused) {
      // That is how the JVM reports that the system would not give it another thread.
      throw new PlatformException(
          "pthread_create",
          NativeError.Source.OS,
          Errno.EAGAIN.code(),
          String.valueOf(refused.getMessage()));
    }
    return new ThreadTask(thread);
  }

  @Override
  public Monitor newMonitor() {
    return new LockMonitor();
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  @SuppressWarnings("ThreadPriorityCheck")
  public void sleep(long nanos) throws InterruptedException {
    long start = System.nanoTime();
    if (nanos <= 0) {
      Thread.yield();
    }
    for (long left = nanos; !Thread.interrupted(); left = nanos - (System.nanoTime() - start)) {
      if (left <= 0 || nanos <= 0) {
        return;
      }
      if (nanos < SHORTEST_PARK_NANOS) {
        Thread.onSpinWait();
      } else {
        LockSupport.parkNanos(left);
      }
    }
    throw new InterruptedException();
  }

  private record ThreadTask(Thread thread) implements Task {
    @Override
    public boolean join(long timeoutNanos) throws InterruptedException {
      return thread.join(Duration.ofNanos(timeoutNanos));
    }

    @Override
    public void interrupt() {
      thread.interrupt();
    }
  }

  private static final class LockMonitor implements Monitor {
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();

    @Override
    public void lock() {
      lock.lock();
    }

    @Override
    public void unlock() {
      lock.unlock();
    }

    @Override
    @SuppressWarnings("WaitNotInLoop") // The loop is the caller's.
    public void await(long timeoutNanos) throws InterruptedException {
      long _ = changed.awaitNanos(timeoutNanos);
    }

    @Override
    public void signalAll() {
      changed.signalAll();
    }
  }
}
