package dev.muster.cuda.jvm;

import dev.muster.cuda.ffi.ProcessMemory;
import dev.muster.platform.Words;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/** Words of native memory. A wait polls, because a device that writes a word wakes nobody. */
public final class JvmWords implements Words {
  private static final VarHandle LONG = ValueLayout.JAVA_LONG.varHandle();
  private static final VarHandle INT = ValueLayout.JAVA_INT.varHandle();

  /**
   * A microsecond or two, in which a peer that is running answers. A yield may take a time slice.
   */
  private static final int QUICK_LOOKS = 48;

  private static final long SPIN_NANOS = 30_000;
  private static final long YIELD_UNTIL_NANOS = 1_000_000;
  private static final long LONGEST_PARK_NANOS = 200_000;

  /** A park lasts this fraction of the wait so far, which bounds what it adds to the wait. */
  private static final int PARK_DIVISOR = 32;

  /** A yield that took longer than this let another thread run. */
  private static final long IDLE_YIELD_NANOS = 5_000;

  /** Whether threads were queueing for a core at the last yield. Spinning then only delays them. */
  private volatile boolean crowded;

  @Override
  public long load(long address) {
    return (long) LONG.getVolatile(ProcessMemory.ALL, address);
  }

  @Override
  public void store(long address, long value) {
    LONG.setVolatile(ProcessMemory.ALL, address, value);
  }

  @Override
  public void storeRelease(long address, long value) {
    LONG.setRelease(ProcessMemory.ALL, address, value);
  }

  @Override
  public void storeInt(long address, int value) {
    INT.setRelease(ProcessMemory.ALL, address, value);
  }

  @Override
  public boolean compareAndSet(long address, long expected, long value) {
    return (boolean) LONG.compareAndSet(ProcessMemory.ALL, address, expected, value);
  }

  @Override
  public long awaitChange(long address, long seen, long alarm, long timeoutNanos)
      throws InterruptedException {
    for (int look = 0; look < QUICK_LOOKS; look++) {
      long value = load(address);
      if (value != seen) {
        return value;
      }
      Thread.onSpinWait();
    }
    long start = System.nanoTime();
    while (load(alarm) == 0 && load(address) == seen) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      long waited = System.nanoTime() - start;
      if (waited >= timeoutNanos) {
        break;
      }
      pause(waited, timeoutNanos - waited);
    }
    return load(address);
  }

  @SuppressWarnings("ThreadPriorityCheck")
  private void pause(long waited, long left) {
    if (waited < SPIN_NANOS && !crowded) {
      Thread.onSpinWait();
    } else if (waited < YIELD_UNTIL_NANOS) {
      long before = System.nanoTime();
      Thread.yield();
      boolean othersRan = System.nanoTime() - before > IDLE_YIELD_NANOS;
      if (othersRan != crowded) {
        crowded = othersRan;
      }
    } else {
      LockSupport.parkNanos(Math.min(Math.min(waited / PARK_DIVISOR, LONGEST_PARK_NANOS), left));
    }
  }
}
