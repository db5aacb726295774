package dev.muster.core.rank;

import dev.muster.Buffer;
import dev.muster.MusterException;
import dev.muster.Result;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A user's handle on one allocation. */
final class RankBuffer implements Buffer {
  private final RankCommunicator communicator;
  private final Buffers.Allocation allocation;
  private volatile boolean closed;

  RankBuffer(RankCommunicator communicator, Buffers.Allocation allocation) {
    this.communicator = communicator;
    this.allocation = allocation;
  }

  @Override
  public long address() {
    if (closed || !communicator.isOpen()) {
      throw new MusterException(
          Result.INVALID_USAGE,
          "using a buffer",
          closed ? "the buffer is closed" : "its communicator is closed",
          "Close it only after its last use.");
    }
    return allocation.address();
  }

  @Override
  public long size() {
    return allocation.bytes();
  }

  @Override
  public void write(long offset, MemorySegment source) {
    long address = addressOf(offset, source);
    if (source.byteSize() > 0) {
      communicator.copy(
          "writing a buffer", (processor, patience) -> processor.write(address, source, patience));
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
      communicator.copy(
          "reading a buffer", (processor, patience) -> processor.read(address, target, patience));
    }
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      communicator.release(allocation);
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
