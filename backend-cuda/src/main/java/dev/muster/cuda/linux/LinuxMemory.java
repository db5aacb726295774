package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.MADV_POPULATE_WRITE;
import static dev.muster.cuda.linux.LinuxAbi.MAP_ANONYMOUS;
import static dev.muster.cuda.linux.LinuxAbi.MAP_PRIVATE;
import static dev.muster.cuda.linux.LinuxAbi.MAP_SHARED;
import static dev.muster.cuda.linux.LinuxAbi.MS_ASYNC;
import static dev.muster.cuda.linux.LinuxAbi.READ_AND_WRITE;

import dev.muster.cuda.ffi.AddressSpace;
import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Errno;
import dev.muster.platform.Memory;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.Reduction;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Host memory, by {@code mmap}. */
public final class LinuxMemory implements Memory {
  private static final Reduction.Addresses EVERYWHERE =
      new Reduction.Addresses() {
        @Override
        public MemorySegment segment(long address, long bytes, boolean written) {
          return AddressSpace.ALL;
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

  /** Faulting the pages in costs nothing that their first use would not. */
  @Override
  public boolean isAccessible(long address, long bytes, boolean written) {
    try (Frame frame = Frame.open()) {
      long page = address & -pageSize();
      frame
          .with(page)
          .with(address - page + bytes)
          .with(written ? MADV_POPULATE_WRITE : LinuxAbi.MADV_POPULATE_READ);
      if (Libc.MADVISE.attempt(frame) == 0) {
        return true;
      }
      // This is also the answer of Linux before 5.14, and for memory that a driver has mapped.
      return frame.errno() == Errno.EINVAL.code()
          && permits(address, address + bytes, written ? "rw" : "r");
    }
  }

  @Override
  public void copy(long to, long from, long bytes) {
    MemorySegment.copy(AddressSpace.ALL, from, AddressSpace.ALL, to, bytes);
  }

  @Override
  public void reduce(Reduction reduction) {
    reduction.run(EVERYWHERE);
  }

  @Override
  public MemorySegment view(long address, long bytes) {
    return AddressSpace.ALL.asSlice(address, bytes);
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

  /** Whether the process's mappings cover a range, and all allow these things. */
  private static boolean permits(long start, long end, String rights) {
    long covered = start;
    try {
      for (String line :
          Files.readAllLines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1)) {
        String[] fields = line.split("[- ]", 3);
        if (Long.compareUnsigned(Long.parseUnsignedLong(fields[0], 16), covered) <= 0
            && fields[2].startsWith(rights)) {
          covered = Math.max(covered, Long.parseUnsignedLong(fields[1], 16));
        }
      }
    } catch (IOException e) {
      throw new PlatformException("read", NativeError.Source.OS, Errno.EACCES.code(), e.toString());
    }
    return covered >= end;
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
