package dev.muster.standin.client;

import dev.muster.sim.RealProcess;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.WireLibc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.IntConsumer;

/**
 * Bytes behind a descriptor: a process's /proc/self/mem, or a file in memory. Once the process has
 * gone or the file is closed, writes are dropped and reads change nothing.
 */
public final class FileBytes implements RealProcess.Bytes {
  private static final int MFD_CLOEXEC = 1;
  private static final int CHUNK_BYTES = 64 * 1024;
  private static final ThreadLocal<MemorySegment> BUFFER =
      ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(CHUNK_BYTES));

  // A descriptor's number is used again once it is closed.
  private final ReadWriteLock inUse = new ReentrantReadWriteLock();
  private int descriptor;
  private volatile boolean gone;

  FileBytes(int descriptor) {
    this.descriptor = descriptor;
  }

  /** A file of zeros that costs nothing until it is written. */
  static FileBytes create(long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      int file = WireLibc.MEMFD_CREATE.call(arena.allocateFrom("pinned").address(), MFD_CLOEXEC);
      WireLibc.FTRUNCATE.call(file, bytes);
      return new FileBytes(file);
    }
  }

  @Override
  public boolean read(long offset, MemorySegment target) {
    return transfer(WireLibc.PREAD, offset, target);
  }

  @Override
  public boolean write(long offset, MemorySegment source) {
    return transfer(WireLibc.PWRITE, offset, source);
  }

  private boolean transfer(WireLibc function, long offset, MemorySegment bytes) {
    MemorySegment buffer = BUFFER.get();
    Lock lock = inUse.readLock();
    lock.lock();
    try {
      int moved = 1;
      for (long done = 0;
          done < bytes.byteSize() && descriptor != ProgramChannel.NONE;
          done += moved) {
        long count = Math.min(CHUNK_BYTES, bytes.byteSize() - done);
        if (function == WireLibc.PWRITE) {
          MemorySegment.copy(bytes, done, buffer, 0, count);
        }
        moved = function.attempt(descriptor, buffer.address(), count, offset + done);
        if (moved < 0) {
          return false;
        } else if (moved == 0) {
          gone = true;
          return true;
        } else if (function == WireLibc.PREAD) {
          MemorySegment.copy(buffer, 0, bytes, done, moved);
        }
      }
      return true;
    } finally {
      lock.unlock();
    }
  }

  /** Whether what was read so far may be nothing, since the process has gone. */
  boolean isGone() {
    return gone;
  }

  /** Lends a copy of the descriptor, unless it is closed. */
  void lend(IntConsumer borrower) {
    int copy;
    Lock lock = inUse.readLock();
    lock.lock();
    try {
      if (descriptor == ProgramChannel.NONE) {
        return;
      }
      copy = WireLibc.DUP.call(descriptor);
    } finally {
      lock.unlock();
    }
    try {
      borrower.accept(copy);
    } finally {
      WireLibc.CLOSE.attempt(copy);
    }
  }

  @Override
  public void close() {
    Lock lock = inUse.writeLock();
    lock.lock();
    try {
      if (descriptor != ProgramChannel.NONE) {
        WireLibc.CLOSE.attempt(descriptor);
        descriptor = ProgramChannel.NONE;
        gone = true;
      }
    } finally {
      lock.unlock();
    }
  }
}
