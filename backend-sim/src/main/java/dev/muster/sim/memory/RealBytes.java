package dev.muster.sim.memory;

import dev.muster.sim.RealProcess;
import dev.muster.sim.Violation;
import dev.muster.sim.sched.Scheduler;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** What is behind pages that a real process reads and writes by itself. */
public final class RealBytes {
  private static final long LEAST_POLL_NANOS = 100_000;
  private static final long MOST_POLL_NANOS = 4_000_000;

  private final RealProcess.Bytes bytes;
  private final long origin;
  private final Scheduler scheduler;
  private boolean polling;
  private long lastWriteNanos;

  /** The pages begin at offset {@code origin} of {@code bytes}. */
  public RealBytes(RealProcess.Bytes bytes, long origin, Scheduler scheduler) {
    this.bytes = bytes;
    this.origin = origin;
    this.scheduler = scheduler;
  }

  RealProcess.Bytes bytes() {
    return bytes;
  }

  void read(long offset, MemorySegment target) {
    require(bytes.read(origin + offset, target), offset);
  }

  void write(long offset, MemorySegment source) {
    lastWriteNanos = scheduler.now();
    require(bytes.write(origin + offset, source), offset);
  }

  long getLong(long offset) {
    MemorySegment word = MemorySegment.ofArray(new long[1]);
    read(offset, word);
    return word.get(ValueLayout.JAVA_LONG, 0);
  }

  int getInt(long offset) {
    MemorySegment word = MemorySegment.ofArray(new int[1]);
    read(offset, word);
    return word.get(ValueLayout.JAVA_INT, 0);
  }

  void touch(long offset, long length) {
    if (length > 0) {
      MemorySegment one = MemorySegment.ofArray(new byte[1]);
      read(offset, one);
      read(offset + length - 1, one);
    }
  }

  /**
   * The process's writes wake nobody, so those who watch a word look again soon, and soonest while
   * a device is writing here, since that is when answers come.
   */
  void wakeSoon(Pages pages) {
    if (!polling) {
      polling = true;
      scheduler.after(
          Math.clamp((scheduler.now() - lastWriteNanos) / 4, LEAST_POLL_NANOS, MOST_POLL_NANOS),
          () -> {
            polling = false;
            pages.wakeAll();
          });
    }
  }

  private void require(boolean mapped, long offset) {
    if (!mapped) {
      throw BadAccess.at(origin + offset, Violation.Kind.UNMAPPED_MEMORY, "is not mapped");
    }
  }
}
