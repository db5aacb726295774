package dev.muster.core.rank;

import dev.muster.Buffer;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.executor.HostCopies;
import dev.muster.core.memory.Region;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.atomic.AtomicBoolean;

/** A user's handle on one allocation. */
final class RankBuffer implements Buffer {
  private final HostCopies copies;
  private final Region region;
  private final long bytes;
  private final Runnable release;
  private final AtomicBoolean closed = new AtomicBoolean();

  RankBuffer(HostCopies copies, Region region, long bytes, Runnable release) {
    this.copies = copies;
    this.region = region;
    this.bytes = bytes;
    this.release = release;
  }

  @Override
  public long address() {
    if (closed.get() || !copies.calls().isOpen()) {
      throw new MusterException(
          Result.INVALID_USAGE,
          "using a buffer",
          closed.get() ? "the buffer is closed" : "its communicator is closed",
          "Close it only after its last use.");
    }
    return region.address();
  }

  @Override
  public long size() {
    return bytes;
  }

  @Override
  public void write(long offset, MemorySegment source) {
    long address = addressOf(offset, source);
    if (source.byteSize() > 0) {
      copies.write("writing a buffer", region, address, source);
    }
  }

  @Override
  public void read(long offset, MemorySegment target) {
    long address = addressOf(offset, target);
    if (target.isReadOnly()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "reading a buffer",
          "the target is read-only",
          "Pass a segment that can be written.");
    } else if (target.byteSize() > 0) {
      copies.read("reading a buffer", region, address, target);
    }
  }

  @Override
  public void close() {
    if (!closed.getAndSet(true) && copies.calls().isOpen()) {
      release.run();
    }
  }

  private long addressOf(long offset, MemorySegment other) {
    long start = address();
    if (offset < 0 || other.byteSize() > size() - offset) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "using a buffer",
          other.byteSize() + " bytes at offset " + offset + " do not fit a buffer of " + size(),
          "Stay within the buffer.");
    } else if (other.byteSize() > 0 && !isUsable(other)) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "using a buffer",
          "the segment's arena is closed, or confined to another thread",
          "Pass a segment that this thread can use, such as one of an open Arena.ofShared().");
    }
    return start + offset;
  }

  private static boolean isUsable(MemorySegment segment) {
    try {
      var _ = segment.get(ValueLayout.JAVA_BYTE, 0);
      return true;
    } catch (IllegalStateException | WrongThreadException e) {
      return false;
    }
  }
}
