package dev.muster.cuda.linux;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The functions of the C library that Muster calls. Each is looked up at its first call. */
enum Libc {
  ABORT,
  ACCEPT4,
  BIND,
  CLOSE,
  CONNECT,
  EVENTFD,
  EVENTFD_READ,
  EVENTFD_WRITE,
  FALLOCATE,
  FCNTL,
  FLOCK,
  FREEADDRINFO,
  FREEIFADDRS,
  FTRUNCATE,
  GETADDRINFO,
  GETIFADDRS,
  GETPAGESIZE,
  GETPID,
  GETRANDOM,
  GETSOCKNAME,
  GETSOCKOPT,
  INET_NTOP,
  INET_PTON,
  IOCTL,
  LISTEN,
  LSEEK,
  MADVISE,
  MEMFD_CREATE,
  MMAP,
  MSYNC,
  MUNMAP,
  OPEN,
  PPOLL,
  PTHREAD_MUTEXATTR_INIT,
  PTHREAD_MUTEXATTR_SETPSHARED,
  PTHREAD_MUTEXATTR_SETROBUST,
  PTHREAD_MUTEX_INIT,
  PTHREAD_MUTEX_TRYLOCK,
  PTHREAD_MUTEX_UNLOCK,
  READ,
  READLINK,
  RECVMSG,
  SCHED_GETAFFINITY,
  SCHED_SETAFFINITY,
  SENDMSG,
  SETSOCKOPT,
  SHMAT,
  SHMCTL,
  SHMDT,
  SHMGET,
  SOCKET,
  SOCKETPAIR,
  STATVFS,
  STRERROR,
  SYSCALL,
  UNLINK;

  // Threads that race get the same answer from the loader.
  private static final @Nullable MemorySegment[] ADDRESSES = new MemorySegment[values().length];

  /** Calls a function that returns a pointer or a {@code long}, and -1 if it fails. */
  long attemptLong(Frame frame) {
    return frame.call(address());
  }

  /** Calls a function that returns an {@code int}. */
  int attempt(Frame frame) {
    return (int) attemptLong(frame);
  }

  /** As {@link #attemptLong}, but throws {@code errno}. */
  long callLong(Frame frame) {
    long result = attemptLong(frame);
    if (result == -1) {
      throw failure(frame.errno());
    }
    return result;
  }

  /** As {@link #attempt}, but throws {@code errno}. */
  int call(Frame frame) {
    int result = attempt(frame);
    if (result == -1) {
      throw failure(frame.errno());
    }
    return result;
  }

  /** As {@link #call}, for a function that needs no memory. */
  int run(long... arguments) {
    try (Frame frame = Frame.open()) {
      return call(frame.withAll(arguments));
    }
  }

  /** As {@link #callLong}, for a function that needs no memory. */
  long runLong(long... arguments) {
    try (Frame frame = Frame.open()) {
      return callLong(frame.withAll(arguments));
    }
  }

  PlatformException failure(int errno) {
    return failure(symbol(), errno);
  }

  static PlatformException failure(String call, int errno) {
    try (Frame frame = Frame.open()) {
      String words = Loader.copyString(frame, STRERROR.attemptLong(frame.with(errno)));
      return new PlatformException(call, NativeError.Source.OS, errno, words);
    }
  }

  String symbol() {
    return name().toLowerCase(Locale.ROOT);
  }

  @SuppressWarnings("EnumOrdinal")
  MemorySegment address() {
    MemorySegment address = ADDRESSES[ordinal()];
    if (address == null) {
      address = Loader.find(Loader.GLOBAL, symbol());
      if (address == null) {
        // Before glibc 2.34 threads have their own library, which need not be loaded globally.
        address = Loader.find(Loader.open("libpthread.so.0"), symbol());
      }
      if (address == null) {
        throw new PlatformException(symbol(), Errno.ENOSYS);
      }
      ADDRESSES[ordinal()] = address;
    }
    return address;
  }
}
