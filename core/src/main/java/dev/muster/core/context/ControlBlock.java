package dev.muster.core.context;

import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.Platform;
import dev.muster.platform.StepList;

/**
 * The control words of a node's ranks, in host memory that each of them maps and that their GPUs
 * can reach. Each local rank has a row, and methods give the host address of a word in it.
 */
public final class ControlBlock {
  // Words that different parties write lie in different cache lines. The robust mutex comes first.
  private static final int PRESENCE = 64;
  private static final int COLLECTIVES = 72;
  private static final int ARRIVALS = 128;
  private static final int LAUNCHES = 192;
  private static final int ALARM = 256;
  private static final int KERNEL = 320;
  private static final int LINE = 64;
  private static final int PAGE = 4096;
  private static final long ATTACHED = 1;
  private static final long GONE = 2;

  private final Platform platform;
  private final long address;
  private final int size;
  private final long rowBytes;

  public ControlBlock(Platform platform, long address, int size) {
    this.platform = platform;
    this.address = address;
    this.size = size;
    this.rowBytes = rowBytes(size);
  }

  public static long bytes(int size) {
    return Math.ceilDiv(size * rowBytes(size), PAGE) * PAGE;
  }

  public long bytes() {
    return bytes(size);
  }

  /** Prepares zeroed memory, before any other rank has it. */
  public ControlBlock create() {
    for (int local = 0; local < size; local++) {
      platform.robustMutexes().create(row(local));
    }
    return this;
  }

  public long address() {
    return address;
  }

  /** Not 0 once the rank's job has failed, which ends its threads' waits. */
  public long alarm(int local) {
    return row(local) + ALARM;
  }

  /** How many collective calls the rank had begun at its last tick. */
  public long collectives(int local) {
    return row(local) + COLLECTIVES;
  }

  /** Counts the rank's arrivals at calls on its node. */
  public long arrivals(int local) {
    return row(local) + ARRIVALS;
  }

  /** A line of words about the rank's launches of collectives. */
  public long launches(int local) {
    return row(local) + LAUNCHES;
  }

  /** Two words about the rank's launches of transfers with a peer. */
  public long transfers(int local, int peer) {
    return row(local) + kernelEnd(size) + 2L * peer * Long.BYTES;
  }

  /** The words that the rank's {@link StepList}s use. */
  public long kernel(int local) {
    return row(local) + KERNEL;
  }

  /**
   * From here on the rank may hold peers' memory, and its death shows. Call on the control task.
   */
  public void attach(int local, WaitStrategy wait, Owner owner) {
    wait.until(() -> platform.robustMutexes().tryLock(row(local)));
    owner.push(() -> platform.robustMutexes().unlock(row(local)));
    platform.words().store(row(local) + PRESENCE, ATTACHED);
    owner.push(() -> platform.words().store(row(local) + PRESENCE, GONE));
  }

  /** Whether the rank has died. Only the first to ask is sure to learn it. */
  public boolean hasDied(int local) {
    boolean died = platform.robustMutexes().isAbandoned(row(local));
    if (died) {
      platform.words().store(row(local) + PRESENCE, GONE);
    }
    return died;
  }

  /** Whether the rank may still have another's memory open. */
  public boolean isAttached(int local) {
    return platform.words().load(row(local) + PRESENCE) == ATTACHED && !hasDied(local);
  }

  private long row(int local) {
    return address + local * rowBytes;
  }

  private static long rowBytes(int size) {
    return kernelEnd(size) + lines(2L * size * Long.BYTES);
  }

  private static long kernelEnd(int size) {
    return KERNEL + lines(StepList.DOORBELLS + (1L + size) * Long.BYTES);
  }

  private static long lines(long bytes) {
    return Math.ceilDiv(bytes, LINE) * LINE;
  }
}
