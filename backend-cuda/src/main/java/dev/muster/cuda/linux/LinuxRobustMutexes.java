package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.FUTEX_OWNER_DIED;
import static dev.muster.cuda.linux.LinuxAbi.MUTEX_FUTEX;
import static dev.muster.cuda.linux.LinuxAbi.PTHREAD_MUTEX_ROBUST;
import static dev.muster.cuda.linux.LinuxAbi.PTHREAD_PROCESS_SHARED;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Errno;
import dev.muster.platform.RobustMutexes;
import dev.muster.platform.Words;

/**
 * Robust mutexes. A watcher reads the mark that Linux leaves in a dead holder's mutex and never
 * takes the lock. So the mark stays for every watcher, and a watcher's own death is not taken for
 * the holder's.
 */
public final class LinuxRobustMutexes implements RobustMutexes {
  private final Words words;

  /** RobustMutexes that are watched through these words. */
  public LinuxRobustMutexes(Words words) {
    this.words = words;
  }

  @Override
  public void create(long address) {
    try (Frame frame = Frame.open()) {
      long attributes = frame.word();
      call(Libc.PTHREAD_MUTEXATTR_INIT, frame.with(attributes));
      call(Libc.PTHREAD_MUTEXATTR_SETPSHARED, frame.with(attributes).with(PTHREAD_PROCESS_SHARED));
      call(Libc.PTHREAD_MUTEXATTR_SETROBUST, frame.with(attributes).with(PTHREAD_MUTEX_ROBUST));
      call(Libc.PTHREAD_MUTEX_INIT, frame.with(address).with(attributes));
    }
  }

  @Override
  public boolean tryLock(long address) {
    if (isAbandoned(address)) {
      return false;
    }
    try (Frame frame = Frame.open()) {
      int error = Libc.PTHREAD_MUTEX_TRYLOCK.attempt(frame.with(address));
      if (error == Errno.EBUSY.code()) {
        return false;
      }
      // A holder that died since the look above has left the mutex to this thread.
      if (error != 0 && error != LinuxAbi.EOWNERDEAD) {
        throw Libc.PTHREAD_MUTEX_TRYLOCK.failure(error);
      }
      return true;
    }
  }

  @Override
  public void unlock(long address) {
    try (Frame frame = Frame.open()) {
      call(Libc.PTHREAD_MUTEX_UNLOCK, frame.with(address));
    }
  }

  @Override
  public boolean isAbandoned(long address) {
    return (words.load(address + MUTEX_FUTEX) & FUTEX_OWNER_DIED) != 0;
  }

  private static void call(Libc function, Frame frame) {
    int error = function.attempt(frame);
    if (error != 0) {
      throw function.failure(error);
    }
  }
}
