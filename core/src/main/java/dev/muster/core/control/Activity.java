package dev.muster.core.control;

import dev.muster.core.context.Context;
import dev.muster.core.context.JoinContext;
import dev.muster.platform.StepList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * What a rank's threads and kernels are waiting for. They write it cheaply, and the watchdog
 * samples it, so no call pays for a clock.
 */
public final class Activity {
  /** In place of a rank: no wait. */
  public static final int NOBODY = -1;

  /** In place of a rank: a wait for this rank's own GPU or driver. */
  public static final int DEVICE = -2;

  /**
   * One look at it.
   *
   * @param awaited a rank, {@link #NOBODY} or {@link #DEVICE}
   * @param byKernel whether it is a kernel that waits for that rank
   * @param finished the ticket of the last launch that has ended
   * @param progress differs from the look before if anything has got further
   * @param looks differs if a waiting thread has looked again, and so is not stuck
   */
  record Sample(int awaited, boolean byKernel, long finished, long progress, long looks) {}

  /** A thread that forwards the rank's messages, and that a plugin may hold up. */
  public static final class Proxy {
    private final Runnable wake;
    private volatile long turn = -1;

    // As the watchdog last saw it.
    private long seenTurn = -1;
    private long movedAt;

    private Proxy(Runnable wake) {
      this.wake = wake;
    }

    /** Counts the thread's turns while it has work, and is -1 while it has none. */
    public void turn(long count) {
      turn = count;
    }
  }

  private final History history;
  private final AtomicInteger awaited = new AtomicInteger(NOBODY);
  private final AtomicLong waits = new AtomicLong();
  private final AtomicLong looks = new AtomicLong();
  private final AtomicLong issued = new AtomicLong();
  private final AtomicLong networkMoves = new AtomicLong();
  private volatile int blocks;
  private volatile boolean captured;
  private volatile boolean enqueuing;
  private volatile List<Proxy> proxies = List.of();

  public Activity(JoinContext context) {
    this.history = new History(context);
  }

  public History history() {
    return history;
  }

  /** The calling thread has looked, and must go on waiting for this. */
  public void waitingFor(int peer) {
    awaited.setRelease(peer);
    looks.setRelease(looks.getPlain() + 1);
  }

  /** Its wait is over, or has got further. */
  public void waitEnded() {
    awaited.setRelease(NOBODY);
    waits.setRelease(waits.getPlain() + 1);
  }

  /** Changes whenever the calling thread's work or the network has got further. */
  public long progress() {
    return 31 * waits.getAcquire() + networkMoves.get();
  }

  /** A kernel of so many blocks has been enqueued, with a ticket or with 0 into a graph. */
  public void launched(long ticket, int grid) {
    if (grid > blocks) {
      blocks = grid;
    }
    if (ticket == 0) {
      captured = true;
      history.stopCountingTransfers();
    } else {
      issued.setRelease(ticket);
    }
  }

  public long issued() {
    return issued.getAcquire();
  }

  /** Whether a graph may run this rank's kernels at any time. */
  public boolean hasCaptured() {
    return captured;
  }

  /** Has a proxy thread woken whenever an operation begins. Call it during the bring-up. */
  public Proxy addProxy(Runnable wake) {
    Proxy proxy = new Proxy(wake);
    proxies = Stream.concat(proxies.stream(), Stream.of(proxy)).toList();
    return proxy;
  }

  /** The calling thread begins to enqueue an operation, or has done so. */
  public void enqueuing(boolean begins) {
    for (int i = 0; i < proxies.size(); i++) {
      enqueuing = begins;
      if (begins) {
        proxies.get(i).wake.run();
      }
    }
  }

  public boolean isEnqueuing() {
    return enqueuing;
  }

  /** The network has moved some bytes. */
  public void networkMoved() {
    networkMoves.incrementAndGet();
  }

  /** For the watchdog: when the slowest proxy was last seen to be idle or to take a turn. */
  long proxiesMovedAt(long now) {
    long earliest = now;
    for (Proxy proxy : proxies) {
      long turn = proxy.turn;
      proxy.movedAt = turn != proxy.seenTurn || turn < 0 ? now : proxy.movedAt;
      proxy.seenTurn = turn;
      earliest = Math.min(earliest, proxy.movedAt);
    }
    return earliest;
  }

  /** The ticket of the last launch that has ended. */
  public long finished(Context context) {
    long done = context.block().kernel(context.localRank()) + StepList.DONE;
    return issued() == 0 ? 0 : context.platform().words().load(done);
  }

  /** Whether a kernel may be waiting, or may yet run. */
  public boolean isOnDevice(Context context) {
    return captured || finished(context) < issued();
  }

  Sample sample(Context context) {
    long finished = finished(context);
    int peer = awaited.getAcquire();
    long progress = progress();
    boolean byKernel = false;
    long words = context.block().kernel(context.localRank()) + StepList.WAITS;
    boolean mayWait = captured || finished < issued() || peer != NOBODY;
    for (int block = 0; block < blocks && mayWait; block++) {
      long word = context.platform().words().load(words + (long) block * Long.BYTES);
      progress = 31 * progress + word;
      if (word != 0 && !byKernel) {
        peer = (int) word - 1;
        byKernel = true;
      }
    }
    return new Sample(peer, byKernel, finished, progress, looks.getAcquire());
  }
}
