package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import dev.muster.platform.RobustMutexes;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.memory.Place;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.SimThread;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Robust mutexes. Each keeps its state in the first word of its memory. */
final class SimRobustMutexes implements RobustMutexes {
  private static final long FREE = 0x4c49_4645_0000_0001L;
  private static final long TAKEN = FREE + 1;
  private static final long ABANDONED = FREE + 2;

  private record Hold(long address, Place word, SimThread thread, Account.Entry entry) {}

  private final Client client;
  private final SimMemory memory;
  private final List<Hold> holds = new ArrayList<>();

  SimRobustMutexes(Client client, SimMemory memory) {
    this.client = client;
    this.memory = memory;
  }

  @Override
  public void create(long address) {
    client.act("pthread_mutex_init");
    Place word = word(address);
    if (word.getLong() == TAKEN) {
      client.undefined("made a robust mutex over one that is held");
    }
    word.setLong(FREE);
  }

  @Override
  public boolean tryLock(long address) {
    SimThread thread = client.ask("pthread_mutex_trylock", address);
    Place word = word(address);
    if (word.getLong() == TAKEN || word.getLong() == ABANDONED) {
      return false;
    }
    if (word.getLong() != FREE) {
      client.undefined("took a robust mutex that was never created");
    }
    word.setLong(TAKEN);
    holds.add(
        new Hold(address, word, thread, client.acquire(Resource.ROBUST_MUTEX, address, 0, "")));
    return true;
  }

  @Override
  public void unlock(long address) {
    SimThread thread = client.act("pthread_mutex_unlock");
    word(address);
    client.require(
        drop(hold -> hold.address == address && hold.thread == thread, FREE), Errno.EPERM);
  }

  @Override
  public boolean isAbandoned(long address) {
    client.ask("pthread_mutex_trylock", address);
    return word(address).getLong() == ABANDONED;
  }

  void abandon(SimThread thread) {
    drop(hold -> hold.thread == thread, ABANDONED);
  }

  void abandonAll() {
    drop(_ -> true, ABANDONED);
  }

  /** Linux cannot mark what is no longer mapped, so such a robust mutex stays taken for good. */
  boolean forgetHeldIn(Mapping mapping) {
    return drop(hold -> hold.address >= mapping.address() && hold.address < mapping.end(), TAKEN);
  }

  private boolean drop(Predicate<Hold> which, long state) {
    for (Hold hold : holds) {
      if (which.test(hold)) {
        hold.word.setLong(state);
        hold.entry.release();
      }
    }
    return holds.removeIf(which);
  }

  private Place word(long address) {
    return memory.place(address, BYTES, BYTES);
  }
}
