package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Memory;
import dev.muster.platform.Resource;
import dev.muster.platform.Words;
import dev.muster.platform.internal.Reduction;
import dev.muster.sim.RealProcess;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.memory.Place;
import dev.muster.sim.memory.RealBytes;
import dev.muster.sim.memory.Staged;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.race.AccessHistory;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Host memory and its control words. A bad access ends the process, as its signal would. */
final class SimMemory implements Memory, Words {
  private static final long END_OF_REAL_ADDRESSES = 1L << 56;
  private static final long LEAST_POLL_NANOS = 1_000_000;

  private static final int COPY_BYTES = 64 << 10;

  private final Client client;
  private final AddressSpace space;
  private final DescriptorTable table;
  private final SimRobustMutexes robustMutexes;
  private final List<Arena> arenas = new ArrayList<>();

  SimMemory(Client client, AddressSpace space, DescriptorTable table) {
    this.client = client;
    this.space = space;
    this.table = table;
    this.robustMutexes = new SimRobustMutexes(client, this);
    RealProcess real = space.real();
    if (real != null) {
      mapReal(real, Pages.PAGE, real.firstAddress());
      mapReal(real, real.endAddress(), END_OF_REAL_ADDRESSES);
    }
  }

  private void mapReal(RealProcess real, long start, long end) {
    var pages = new Pages(end - start, true);
    pages.placeIn(new RealBytes(real.memory(), start, client.scheduler()));
    space.add(new HostMapping(client, start, end - start, pages, null, null));
  }

  SimRobustMutexes robustMutexes() {
    return robustMutexes;
  }

  @Override
  public long mapAnonymous(long bytes) {
    client.act("mmap");
    checkSize(bytes, Linux.MEMORY_BYTES);
    return map(bytes, new Pages(Pages.roundUp(bytes, Pages.PAGE), true), null);
  }

  @Override
  public long mapShared(int descriptor, long bytes) {
    client.act("mmap");
    table.get(descriptor);
    checkSize(bytes, AddressSpace.MOST_BYTES);
    FileHandle file = table.get(descriptor, FileHandle.class, Errno.ENODEV);
    client.require(!file.isDirectory(), Errno.EACCES);
    // Huge pages are reserved as they are mapped.
    client.require(!file.inode().isHuge() || file.inode().back(0, bytes), Errno.ENOMEM);
    file.retain();
    return map(bytes, file.inode(), file);
  }

  private void checkSize(long bytes, long most) {
    client.require(bytes != 0, Errno.EINVAL);
    client.require(bytes > 0 && bytes <= most, Errno.ENOMEM);
  }

  long map(long bytes, Pages pages, @Nullable OpenFile file) {
    long address = space.reserve(bytes);
    Account.Entry entry =
        client.acquire(Resource.MAPPING, address, bytes, file == null ? "" : file.describe());
    space.add(
        new HostMapping(client, address, Pages.roundUp(bytes, Pages.PAGE), pages, file, entry));
    return address;
  }

  @Override
  public void unmap(long address, long bytes) {
    client.act("munmap");
    client.require(bytes > 0 && address % Pages.PAGE == 0, Errno.EINVAL);
    if (!(space.find(address) instanceof HostMapping mapping)
        || mapping.address() != address
        || mapping.bytes() != Pages.roundUp(bytes, Pages.PAGE)) {
      client.undefined("was given a range that is not one whole mapping");
      return;
    }
    unmap(mapping);
  }

  void detach(long address) {
    if (!(space.find(address) instanceof HostMapping mapping)
        || mapping.address() != address
        || !(mapping.file instanceof SegmentTable.Segment)) {
      throw client.fail(Errno.EINVAL);
    }
    unmap(mapping);
  }

  private void unmap(HostMapping mapping) {
    if (mapping.isPinned()) {
      client.undefined("unmapped memory that is still registered with the driver");
    }
    if (robustMutexes.forgetHeldIn(mapping)) {
      client.undefined("unmapped a robust mutex that is held");
    }
    remove(mapping);
  }

  void unmapAll() {
    for (Arena arena : arenas) {
      try {
        arena.close();
      } catch (IllegalStateException inUse) {
        // A channel has one of its segments, so the mapping is left to the JVM's end.
      }
    }
    arenas.clear();
    for (Mapping mapping : space.all()) {
      if (mapping instanceof HostMapping host) {
        remove(host);
      }
    }
  }

  private void remove(HostMapping mapping) {
    space.remove(mapping);
    if (mapping.entry != null) {
      mapping.entry.release();
    }
    if (mapping.file != null) {
      mapping.file.release();
    } else {
      mapping.pages().discard();
    }
  }

  @Override
  public boolean isMapped(long address, long bytes) {
    client.ask("msync", Scheduler.NEUTRAL);
    Mapping mapping = space.find(address);
    return bytes == 0
        || (mapping != null && mapping.isOnHost() && bytes > 0 && bytes <= mapping.end() - address);
  }

  @Override
  public boolean isAccessible(long address, long bytes, boolean written) {
    client.ask("madvise", Scheduler.NEUTRAL);
    try {
      return bytes == 0 || space.onHost(address, bytes) != null;
    } catch (BadAccess e) {
      return false;
    }
  }

  @Override
  public void copy(long to, long from, long bytes) {
    client.act("Memory.copy");
    var buffer = MemorySegment.ofArray(new byte[Math.toIntExact(Math.min(COPY_BYTES, bytes))]);
    for (long done = 0; done < bytes; done += COPY_BYTES) {
      MemorySegment part = buffer.asSlice(0, Math.min(COPY_BYTES, bytes - done));
      load(from + done, part);
      store(to + done, part);
    }
  }

  @Override
  public void reduce(Reduction reduction) {
    client.act("Memory.reduce");
    Staged.run(reduction, this::load, this::store);
  }

  @Override
  public MemorySegment view(long address, long bytes) {
    client.ask("Memory.view", Scheduler.NEUTRAL);
    if (bytes == 0) {
      return MemorySegment.NULL;
    }
    Place place = place(address, bytes, 1);
    return place.pages().view(place.offset(), bytes);
  }

  @Override
  public void read(long address, MemorySegment target) {
    client.ask("Memory.read", address);
    load(address, target);
  }

  private void load(long address, MemorySegment target) {
    Place place = place(address, target.byteSize(), 1);
    client.touch(place, target.byteSize(), AccessHistory.Kind.READ);
    place.pages().read(place.offset(), target);
  }

  @Override
  public void write(long address, MemorySegment source) {
    client.act("Memory.write");
    store(address, source);
  }

  private void store(long address, MemorySegment source) {
    Place place = place(address, source.byteSize(), 1);
    client.touch(place, source.byteSize(), AccessHistory.Kind.WRITE);
    place.pages().write(place.offset(), source);
  }

  @Override
  public Scope newScope() {
    return client.scheduler().guard(Scope.class, new SimScope(client, this, arenas));
  }

  @Override
  public long pageSize() {
    return Pages.PAGE;
  }

  @Override
  public void populate(long address, long bytes) {
    client.act("madvise");
    client.require(address % Pages.PAGE == 0 && bytes >= 0, Errno.EINVAL);
    try {
      if (bytes > 0) {
        var _ = space.onHost(address, bytes);
      }
    } catch (BadAccess e) {
      throw client.fail(e.kind() == Violation.Kind.BUS_ERROR ? Errno.EFAULT : Errno.ENOMEM);
    }
  }

  @Override
  public long load(long address) {
    client.ask("Words.load", address);
    return acquire(place(address, 8, 8));
  }

  @Override
  public void store(long address, long value) {
    SimThread thread = client.act("Words.store");
    release(place(address, 8, 8)).setLong(value);
    thread.published();
  }

  @Override
  public void storeInt(long address, int value) {
    SimThread thread = client.act("Words.storeInt");
    release(place(address, 4, 4)).setInt(value);
    thread.published();
  }

  @Override
  public boolean compareAndSet(long address, long expected, long value) {
    SimThread thread = client.act("Words.compareAndSet");
    Place word = place(address, 8, 8);
    boolean held = acquire(word) == expected;
    if (held) {
      release(word).setLong(value);
      thread.published();
    }
    return held;
  }

  @Override
  public long awaitChange(long address, long seen, long alarm, long timeoutNanos)
      throws InterruptedException {
    SimThread thread = client.ask("Words.awaitChange", address + 31 * seen);
    Scheduler scheduler = client.scheduler();
    long start = scheduler.now();
    long deadline = scheduler.deadlineIn(timeoutNanos);
    while (true) {
      Place word = place(address, 8, 8);
      if (acquire(word) != seen) {
        thread.madeProgress();
        return word.getLong();
      }
      Place alarmWord = place(alarm, 8, 8);
      if (acquire(alarmWord) != 0 || scheduler.now() >= deadline) {
        return seen;
      }
      SimThread.checkInterrupt();
      word.watch(thread);
      alarmWord.watch(thread);
      // A write through a view wakes nobody, so look again now and then.
      long look =
          word.pages().isViewed() || alarmWord.pages().isViewed()
              ? scheduler.deadlineIn(Math.max(LEAST_POLL_NANOS, scheduler.now() - start))
              : deadline;
      thread.awaitInterruptibly(
          Math.min(look, deadline),
          () -> "the word at 0x" + Long.toHexString(address) + " to change from " + seen);
    }
  }

  /** Reads a word, and learns what whoever wrote it had done. */
  private long acquire(Place word) {
    AccessHistory history = word.pages().history();
    if (history != null) {
      history.acquire(client.races().host(), word.offset());
      history.checkAtomic(client.races().host(), word.offset(), false, client::accessor);
    }
    return word.getLong();
  }

  private Place release(Place word) {
    AccessHistory history = word.pages().history();
    if (history != null) {
      history.checkAtomic(client.races().host(), word.offset(), true, client::accessor);
      history.release(client.races().host(), word.offset());
    }
    return word;
  }

  Place place(long address, long bytes, int alignment) {
    try {
      BadAccess.checkAligned(address, alignment);
      return space.onHost(address, bytes);
    } catch (BadAccess e) {
      client.report(e, client.where(), client.callSite());
      throw client.crash();
    }
  }
}
