package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.FUTEX_WAKE_OP_PRIVATE;
import static dev.muster.cuda.linux.LinuxAbi.MADV_POPULATE_READ;
import static dev.muster.cuda.linux.LinuxAbi.MADV_POPULATE_WRITE;
import static dev.muster.cuda.linux.LinuxAbi.OR_ZERO;
import static dev.muster.cuda.linux.LinuxAbi.O_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.O_RDONLY;

import dev.muster.cuda.ffi.Architecture;
import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Asks Linux whether a range can be used without a fault, which would end the JVM. Every operation
 * on a CPU rank's ordinary memory pays for this, so each size of range takes its cheapest call.
 */
final class AccessCheck {
  /** No page is smaller. */
  private static final long PAGE_BYTES = 4096;

  /** Above this, asking about mappings is quicker than visiting pages. */
  private static final long MOST_VISITED_BYTES = 64 << 10;

  private static final String MAPS = "/proc/self/maps";

  // PROCMAP_QUERY and its struct, from Linux 6.11. Older headers lack them.
  private static final long QUERY = 0xc0686611L;
  private static final int QUERY_BYTES = 104;
  private static final int QUERY_FLAGS = 8;
  private static final int QUERY_ADDRESS = 16;
  private static final int QUERY_END = 32;
  private static final int QUERY_INODE = 64;
  private static final int READABLE = 1;
  private static final int WRITABLE = 2;

  private AccessCheck() {}

  static boolean allows(long address, long bytes, boolean written, long pageSize) {
    long end = address + bytes;
    try (Frame frame = Frame.open()) {
      if (bytes <= PAGE_BYTES) {
        boolean onePage = (address ^ (end - 1)) < PAGE_BYTES;
        if (touches(frame, address, written) && (onePage || touches(frame, end - 1, written))) {
          return true;
        }
      } else if (bytes > MOST_VISITED_BYTES && mappingsAllow(frame, address, end, written)) {
        return true;
      }
      // Faulting the pages in costs nothing that their first use would not.
      long page = address & -pageSize;
      frame.with(page).with(end - page).with(written ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
      if (Libc.MADVISE.attempt(frame) == 0) {
        return true;
      }
      // This is also the answer of Linux before 5.14, and for memory that a driver has mapped.
      return frame.errno() == Errno.EINVAL.code() && listedWith(address, end, written ? "rw" : "r");
    }
  }

  /** Has Linux read a word, or atomically leave it as it is, in a call that does nothing else. */
  private static boolean touches(Frame frame, long address, boolean written) {
    long word = address & -Long.BYTES;
    if (written) {
      long noWaiters = frame.word();
      frame.with(Architecture.CURRENT.futex).with(noWaiters).with(FUTEX_WAKE_OP_PRIVATE);
      return Libc.SYSCALL.attempt(frame.with(0).with(0).with(word).with(OR_ZERO)) >= 0;
    }
    // It reads the set of signals, unless that is null, before it finds that -1 is no way to use
    // it.
    frame.with(Architecture.CURRENT.sigprocmask).with(-1).with(word).with(0).with(Long.BYTES);
    return Libc.SYSCALL.attempt(frame) < 0 && frame.errno() == Errno.EINVAL.code();
  }

  /** False also where Linux cannot be asked, and for a file, which may end before its mapping. */
  private static boolean mappingsAllow(Frame frame, long start, long end, boolean written) {
    long path = frame.string(MAPS);
    int maps = Libc.OPEN.attempt(frame.with(path).with(O_RDONLY | O_CLOEXEC));
    if (maps < 0) {
      return false;
    }
    long query = frame.struct(QUERY_BYTES);
    frame.putLong(query, QUERY_BYTES);
    frame.putLong(query + QUERY_FLAGS, written ? READABLE | WRITABLE : READABLE);
    frame.putLong(query + QUERY_END, start);
    boolean allowed = true;
    while (allowed && frame.getLong(query + QUERY_END) < end) {
      frame.putLong(query + QUERY_ADDRESS, frame.getLong(query + QUERY_END));
      allowed =
          Libc.IOCTL.attempt(frame.with(maps).with(QUERY).with(query)) == 0
              && frame.getLong(query + QUERY_INODE) == 0;
    }
    var _ = Libc.CLOSE.attempt(frame.with(maps));
    return allowed;
  }

  /** Whether the process's mappings cover a range, and all have these rights. */
  private static boolean listedWith(long start, long end, String rights) {
    long covered = start;
    try {
      for (String line : Files.readAllLines(Path.of(MAPS), StandardCharsets.ISO_8859_1)) {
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
}
