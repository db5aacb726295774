package dev.muster.platform;

import dev.muster.Internal;
import java.util.BitSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** The process itself. */
public interface Self {
  /** The process id, in its own pid namespace. It is for messages, and identifies nothing. */
  long pid();

  /** An environment variable. */
  Optional<String> environment(String name);

  /** The names of all environment variables. */
  @Internal
  Set<String> variableNames();

  /** Random bytes fit for a secret; on the simulator, drawn from the seed. */
  @Call("getrandom")
  byte[] random(int count);

  /** The CPUs on which the calling thread may run. */
  @Call("sched_getaffinity")
  BitSet affinity();

  /** Binds the calling operating-system thread to those of these CPUs that it is allowed. */
  @Call(value = "sched_setaffinity", os = Errno.EINVAL)
  void setAffinity(BitSet cpus);

  /** Where Muster's log goes. */
  System.Logger logger();

  /** Ends the process at once, as {@code SIGABRT} does. */
  void abort();

  /**
   * The process's one instance of a type. The factory runs at most once, and may call nothing on
   * the platform but {@link Tasks#newMonitor}.
   */
  @Internal
  <T> T once(Class<T> type, Supplier<T> factory);
}
