package dev.muster.sim.sched;

import dev.muster.platform.Streams;
import dev.muster.sim.Hang;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A simulated thread, with what the system keeps for each. */
public final class SimThread extends Actor {
  /** A loop around a shorter wait than this is as good as a spin. */
  private static final long SHORTEST_REAL_WAIT_NANOS = 100_000;

  final SimThreadGroup threadGroup;
  final SpinDetector spins = new SpinDetector(32, 20_000_000);
  final SpinDetector devicePolls = new SpinDetector(32, 1_000_000_000);
  private final SpinDetector sameReads = new SpinDetector(10_000, 1_000_000_000);
  final WaitQueue joiners = new WaitQueue();
  final Thread thread;
  private final String name;
  boolean started;
  boolean ended;
  boolean interruptible;
  int callsWhileDead;
  String call = "start";
  Supplier<String> waitsFor = () -> "its turn";

  /** The interrupt flag, kept here while the thread is parked, since a set flag ends every park. */
  volatile boolean interruptKept;

  private long context;
  private Streams.CaptureMode captureMode = Streams.CaptureMode.GLOBAL;
  private @Nullable BitSet affinity;

  SimThread(
      Scheduler scheduler,
      SimThreadGroup threadGroup,
      String name,
      Function<SimThread, Thread> thread) {
    super(scheduler);
    this.threadGroup = threadGroup;
    this.name = name;
    this.thread = thread.apply(this);
  }

  public String name() {
    return name;
  }

  /** The platform call that the thread is in, or made last. */
  public String call() {
    return call;
  }

  public boolean belongsTo(SimThreadGroup other) {
    return threadGroup == other;
  }

  /** The driver's current context, or 0. */
  public long context() {
    return context;
  }

  public void setContext(long context) {
    this.context = context;
  }

  /** Which captures restrict the thread's calls. */
  public Streams.CaptureMode captureMode() {
    return captureMode;
  }

  public void setCaptureMode(Streams.CaptureMode mode) {
    captureMode = mode;
  }

  /**
   * Notes a read of device memory that begins with {@code value}. A thread that reads the same
   * again and again is slowed down, so that it reaches the time limit in few calls: soon if it does
   * nothing else, and after many more rounds whatever it does in between, short of a collective.
   */
  public void pollDevice(long address, long value) {
    long question = 31 * address + value;
    long backOff =
        scheduler instanceof SeededScheduler
            ? Math.max(devicePolls.ask(question), sameReads.ask(question))
            : 0;
    if (backOff > 0) {
      pause(
          scheduler.now() + backOff,
          () -> "a change in the device memory at 0x%x, which it polls".formatted(address));
    }
  }

  /** Notes that the thread is not only polling device memory. */
  public void changedDevice() {
    devicePolls.reset();
  }

  /** Notes that the thread works with its peers, and so would learn of their death. */
  public void launchedCollective() {
    sameReads.reset();
  }

  /** The CPUs that the thread was bound to, if it was. */
  public @Nullable BitSet affinity() {
    return affinity;
  }

  public void setAffinity(@Nullable BitSet affinity) {
    this.affinity = affinity;
  }

  /** Notes that the thread is not spinning, although its call only looked. */
  public void madeProgress() {
    spins.reset();
  }

  /**
   * Ends a call that has told other threads or a device something. They may run before the caller's
   * next statement, which need not be a platform call.
   */
  public void published() {
    scheduler.giveWay(this);
  }

  /** Waits for a wake-up or the deadline, deaf to interrupts. May return for no reason. */
  public void await(long deadline, Supplier<String> reason) {
    if (deadline - scheduler.now() >= SHORTEST_REAL_WAIT_NANOS) {
      spins.reset();
    }
    pause(deadline, reason);
  }

  void pause(long deadline, Supplier<String> reason) {
    waitsFor = reason;
    waiting = true;
    scheduler.block(this, deadline);
  }

  /** As {@link #await}, but an interrupt ends the wait. */
  public void awaitInterruptibly(long deadline, Supplier<String> reason)
      throws InterruptedException {
    checkInterrupt();
    interruptible = true;
    try {
      await(deadline, reason);
    } finally {
      interruptible = false;
    }
    checkInterrupt();
  }

  /** Throws, and clears the flag, if the calling thread has been interrupted. */
  public static void checkInterrupt() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  void interrupt() {
    thread.interrupt();
    if (interruptible) {
      wake();
    }
  }

  Hang.Waiter describe(String reason) {
    List<StackTraceElement> frames = List.of(thread.getStackTrace());
    int first = 0;
    for (int i = 0; i < frames.size(); i++) {
      if (frames.get(i).getClassName().equals(SeededScheduler.class.getName())
          && frames.get(i).getMethodName().equals("handOver")) {
        first = i;
      }
    }
    // Leave out the scheduler's own frames, which are the same for every waiter.
    while (first > 0
        && first < frames.size()
        && frames.get(first).getClassName().startsWith(SimThread.class.getPackageName())) {
      first++;
    }
    return new Hang.Waiter(threadGroup.name, name, reason, frames.subList(first, frames.size()));
  }

  Hang.Waiter describe() {
    return describe(
        threadGroup.stopped
            ? "its stopped process to be resumed"
            : (waiting ? waitsFor.get() : "its turn") + ", in " + call);
  }
}
