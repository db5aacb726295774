package dev.muster.platform;

/** Threads, locks and time. On the simulator all three are simulated. */
public interface Tasks {
  /** A thread of the operating system. */
  interface Task {
    /** Waits for the task to end, and says whether it did in time. */
    boolean join(long timeoutNanos) throws InterruptedException;

    /** Interrupts it. */
    void interrupt();
  }

  /** A reentrant lock with one condition. */
  interface Monitor {
    /** Takes the lock. */
    void lock();

    /** Gives it back. */
    void unlock();

    /** Gives up the lock until a signal, the time-out or no reason at all, then retakes it. */
    void await(long timeoutNanos) throws InterruptedException;

    /** Wakes all that wait. The caller holds the lock. */
    void signalAll();
  }

  /** Starts a daemon thread, on which native calls may block. */
  @Call(value = "pthread_create", os = Errno.EAGAIN)
  @Acquires(Resource.TASK)
  Task start(String name, Runnable body);

  /** Makes a monitor. */
  Monitor newMonitor();

  /** A monotonic clock, with an arbitrary origin. */
  long nanoTime();

  /** Sleeps. With 0, only lets others run. */
  void sleep(long nanos) throws InterruptedException;
}
