package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.MADV_POPULATE_WRITE;
import static dev.muster.cuda.linux.LinuxAbi.MAP_ANONYMOUS;
import static dev.muster.cuda.linux.LinuxAbi.MAP_PRIVATE;
import static dev.muster.cuda.linux.LinuxAbi.MAP_SHARED;
import static dev.muster.cuda.linux.LinuxAbi.MS_ASYNC;
import static dev.muster.cuda.linux.LinuxAbi.READ_AND_WRITE;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.ProcessMemory;
import dev.muster.platform.Errno;
import dev.muster.platform.Memory;
import dev.muster.platform.internal.Reduction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Host memory, by {@code mmap}. */
public final class LinuxMemory implements Memory {
  private static final Reduction.Addresses EVERYWHERE =
      new Reduction.Addresses() {
        @Override
        public MemorySegment segment(long address, long bytes, boolean written) {
          return ProcessMemory.ALL;
        }

        @Override
        public long offset(long address) {
          return address;
        }
      };

  private long pageSize;

  @Override
  public long mapAnonymous(long bytes) {
    return Libc.MMAP.runLong(0, bytes, READ_AND_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }

  @Override
  public long mapShared(int descriptor, long bytes) {
    return Libc.MMAP.runLong(0, bytes, READ_AND_WRITE, MAP_SHARED, descriptor, 0);
  }

  @Override
  public void unmap(long address, long bytes) {
    Libc.MUNMAP.run(address, bytes);
  }

  @Override
  public boolean isMapped(long address, long bytes) {
    try (Frame frame = Frame.open()) {
      long page = address & -pageSize();
      frame.with(page).with(address - page + bytes).with(MS_ASYNC);
      if (Libc.MSYNC.attempt(frame) == 0) {
        return true;
      }
      if (frame.errno() != Errno.ENOMEM.code()) {
        throw Libc.MSYNC.failure(frame.errno());
      }
      return false;
    }
  }

  @Override
  public boolean isAccessible(long address, long bytes, boolean written) {
    return AccessCheck.allows(address, bytes, written, pageSize());
  }

  @Override
  public void copy(long to, long from, long bytes) {
    MemorySegment.copy(ProcessMemory.ALL, from, ProcessMemory.ALL, to, bytes);
  }

  @Override
  public void reduce(Reduction reduction) {
    reduction.run(EVERYWHERE);
  }

  @Override
  public MemorySegment view(long address, long bytes) {
    return ProcessMemory.ALL.asSlice(address, bytes);
  }

  @Override
  @SuppressWarnings("MustBeClosedChecker") // The scope closes it.
  public Scope newScope() {
    return new ArenaScope(Arena.ofShared());
  }

  @Override
  public long pageSize() {
    if (pageSize == 0) {
      pageSize = Libc.GETPAGESIZE.run();
    }
    return pageSize;
  }

  @Override
  public void populate(long address, long bytes) {
    Libc.MADVISE.run(address, bytes, MADV_POPULATE_WRITE);
  }

  private record ArenaScope(Arena arena) implements Scope {
    @Override
    @SuppressWarnings("restricted")
    public MemorySegment view(long address, long bytes) {
      return MemorySegment.ofAddress(address).reinterpret(bytes, arena, null);
    }

    @Override
    public void close() {
      arena.close();
    }
  }
}
