package dev.muster.platform;

import dev.muster.Internal;

/**
 * Robust process-shared mutexes, used to learn of a death. Linux gives up a dying thread's mutexes
 * at once, but closes its sockets only after freeing its memory, which can take seconds.
 */
@Internal
public interface RobustMutexes {
  /** The room that one takes in shared memory, and its alignment. */
  int BYTES = 64;

  /** Makes a robust mutex in zeroed shared memory, before anyone else can look at it. */
  @Call("pthread_mutex_init")
  void create(long address);

  /**
   * Takes hold of a robust mutex. The caller is a {@linkplain Tasks#start task} that keeps the
   * memory mapped until it lets go.
   *
   * @return false if another thread is looking at it just now
   */
  @Call("pthread_mutex_trylock")
  @Acquires(value = Resource.ROBUST_MUTEX, argument = 0)
  boolean tryLock(long address);

  /** Lets go, on the thread that took hold. */
  @Call("pthread_mutex_unlock")
  @Releases(Resource.ROBUST_MUTEX)
  void unlock(long address);

  /** Whether a thread ended while it held this. Once true it stays so for at least one caller. */
  @Call("pthread_mutex_trylock")
  boolean isAbandoned(long address);
}
