package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.EFD_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.EFD_NONBLOCK;
import static dev.muster.cuda.linux.LinuxAbi.FD_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.F_SETFD;
import static dev.muster.cuda.linux.LinuxAbi.PIDFD_GETFD;
import static dev.muster.cuda.linux.LinuxAbi.PIDFD_OPEN;
import static dev.muster.cuda.linux.LinuxAbi.POLLERR;
import static dev.muster.cuda.linux.LinuxAbi.POLLFD_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.POLLFD_READY;
import static dev.muster.cuda.linux.LinuxAbi.POLLFD_WANTED;
import static dev.muster.cuda.linux.LinuxAbi.POLLHUP;
import static dev.muster.cuda.linux.LinuxAbi.POLLIN;
import static dev.muster.cuda.linux.LinuxAbi.POLLNVAL;
import static dev.muster.cuda.linux.LinuxAbi.POLLOUT;
import static dev.muster.cuda.linux.LinuxAbi.TIMESPEC_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.TIMESPEC_NANOS;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Errno;

/** Closing, eventfds and polling. */
public final class LinuxDescriptors implements Descriptors {
  private static final long NANOS_PER_SECOND = 1_000_000_000;

  /** Marks a descriptor that another library made. */
  public static void closeOnExec(int descriptor) {
    Libc.FCNTL.run(descriptor, F_SETFD, FD_CLOEXEC);
  }

  @Override
  public void close(int descriptor) {
    try (Frame frame = Frame.open()) {
      // Linux has closed the descriptor even when it reports an interruption.
      if (Libc.CLOSE.attempt(frame.with(descriptor)) != 0 && frame.errno() != Errno.EINTR.code()) {
        throw Libc.CLOSE.failure(frame.errno());
      }
    }
  }

  @Override
  public int createEventFd() {
    return Libc.EVENTFD.run(0, EFD_CLOEXEC | EFD_NONBLOCK);
  }

  @Override
  public void signal(int eventfd) {
    Libc.EVENTFD_WRITE.run(eventfd, 1);
  }

  @Override
  public void drain(int eventfd) {
    try (Frame frame = Frame.open()) {
      if (Libc.EVENTFD_READ.attempt(frame.with(eventfd).with(frame.word())) != 0
          && frame.errno() != Errno.EAGAIN.code()) {
        throw Libc.EVENTFD_READ.failure(frame.errno());
      }
    }
  }

  @Override
  public int[] poll(int[] descriptors, int[] wanted, long timeoutNanos) {
    int count = descriptors.length;
    try (Frame frame = Frame.open((long) count * POLLFD_BYTES)) {
      long entries = frame.struct(count * POLLFD_BYTES);
      for (int i = 0; i < count; i++) {
        long entry = entries + (long) i * POLLFD_BYTES;
        frame.putInt(entry, descriptors[i]);
        frame.putShort(entry + POLLFD_WANTED, events(wanted[i]));
      }
      Libc.PPOLL.call(frame.with(entries).with(count).with(timeout(frame, timeoutNanos)).with(0));
      int[] ready = new int[count];
      for (int i = 0; i < count; i++) {
        ready[i] = readiness(frame.getShort(entries + (long) i * POLLFD_BYTES + POLLFD_READY));
      }
      return ready;
    }
  }

  @Override
  public int openProcess(long pid) {
    return systemCall("pidfd_open", PIDFD_OPEN, pid, 0);
  }

  @Override
  public int fetch(int process, int descriptor) {
    return systemCall("pidfd_getfd", PIDFD_GETFD, process, descriptor);
  }

  private static int systemCall(String name, int number, long first, long second) {
    try (Frame frame = Frame.open()) {
      int result = Libc.SYSCALL.attempt(frame.withAll(number, first, second, 0));
      if (result == -1) {
        throw Libc.failure(name, frame.errno());
      }
      return result;
    }
  }

  private static long timeout(Frame frame, long nanos) {
    if (nanos < 0) {
      return 0;
    }
    long timespec = frame.struct(TIMESPEC_BYTES);
    frame.putLong(timespec, nanos / NANOS_PER_SECOND);
    frame.putLong(timespec + TIMESPEC_NANOS, nanos % NANOS_PER_SECOND);
    return timespec;
  }

  private static int events(int wanted) {
    return ((wanted & READABLE) != 0 ? POLLIN : 0) | ((wanted & WRITABLE) != 0 ? POLLOUT : 0);
  }

  private static int readiness(int events) {
    return ((events & (POLLIN | POLLHUP | POLLERR | POLLNVAL)) != 0 ? READABLE : 0)
        | ((events & POLLOUT) != 0 ? WRITABLE : 0);
  }
}
