package dev.muster.cuda.linux;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Errno;
import dev.muster.platform.Self;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** This process. */
public final class LinuxSelf implements Self {
  /** For 8,192 CPUs, the most that Linux can be built for. */
  private static final int CPU_SET_BYTES = 1024;

  private static final Map<Class<?>, Object> ONCE = new HashMap<>();

  private final Optional<System.Logger> logger;

  /** With this log, or else the JDK's. */
  public LinuxSelf(Optional<System.Logger> logger) {
    this.logger = logger;
  }

  @Override
  public long pid() {
    return Libc.GETPID.run();
  }

  @Override
  public Optional<String> environment(String name) {
    return Optional.ofNullable(System.getenv(name));
  }

  @Override
  public Set<String> variableNames() {
    return System.getenv().keySet();
  }

  @Override
  public byte[] random(int count) {
    try (Frame frame = Frame.open(count)) {
      long bytes = frame.buffer(count);
      int filled = 0;
      while (filled < count) {
        int more = Libc.GETRANDOM.attempt(frame.withAll(bytes + filled, count - filled, 0));
        if (more >= 0) {
          filled += more;
        } else if (frame.errno() != Errno.EINTR.code()) {
          throw Libc.GETRANDOM.failure(frame.errno());
        }
      }
      return frame.getBytes(bytes, count);
    }
  }

  @Override
  public BitSet affinity() {
    try (Frame frame = Frame.open()) {
      long set = frame.buffer(CPU_SET_BYTES);
      Libc.SCHED_GETAFFINITY.call(frame.withAll(0, CPU_SET_BYTES, set));
      return BitSet.valueOf(frame.getBytes(set, CPU_SET_BYTES));
    }
  }

  @Override
  public void setAffinity(BitSet cpus) {
    try (Frame frame = Frame.open()) {
      long set = frame.copyOf(Arrays.copyOf(cpus.toByteArray(), CPU_SET_BYTES));
      Libc.SCHED_SETAFFINITY.call(frame.withAll(0, CPU_SET_BYTES, set));
    }
  }

  @Override
  public System.Logger logger() {
    return logger.isPresent() ? logger.get() : Log.LOGGER;
  }

  @Override
  public void abort() {
    Libc.ABORT.run();
  }

  @Override
  public <T> T once(Class<T> type, Supplier<T> factory) {
    synchronized (ONCE) {
      Object instance = ONCE.get(type);
      if (instance == null) {
        instance = factory.get();
        ONCE.put(type, instance);
      }
      return type.cast(instance);
    }
  }

  /** Starting the JDK's logging is slow, so it waits until somebody logs. */
  private static final class Log {
    static final System.Logger LOGGER = System.getLogger("dev.muster");
  }
}
