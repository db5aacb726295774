package dev.muster.nccl;

import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.platform.Driver;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;

/** The program's devices, and the memory of {@code ncclMemAlloc}. */
abstract sealed class Devices {
  private final NavigableMap<Long, Allocation> allocations = new ConcurrentSkipListMap<>();

  /** It is freed once the program and all of its windows have let go of it. */
  private record Allocation(long bytes, Runnable free, AtomicInteger holders) {
    void letGo() {
      if (holders.decrementAndGet() == 0) {
        free.run();
      }
    }
  }

  /** Options that name the calling thread's device. */
  abstract Options current();

  /** Options that name this device. */
  abstract Options numbered(int ordinal);

  /** Allocates on the calling thread's device. */
  abstract long allocate(long bytes);

  /** Has one of a rank's streams wait for what another holds now. A CPU rank has none. */
  void order(Communicator rank, long first, long then) {}

  final void free(long address) {
    Allocation allocation = allocations.remove(address);
    if (allocation == null) {
      throw Errors.argument(
          "0x" + Long.toHexString(address) + " is not live memory from ncclMemAlloc",
          "Free each allocation once, with the library that made it.");
    }
    allocation.letGo();
  }

  /** Keeps the allocation that has all of a range, if one has, until the result is run. */
  final Optional<Runnable> hold(long address, long bytes) {
    Map.Entry<Long, Allocation> below = allocations.floorEntry(address);
    if (below == null
        || bytes < 1
        || bytes > below.getValue().bytes() - (address - below.getKey())) {
      return Optional.empty();
    }
    below.getValue().holders().incrementAndGet();
    return Optional.of(below.getValue()::letGo);
  }

  final long keep(long address, long bytes, Runnable free) {
    allocations.put(address, new Allocation(bytes, free, new AtomicInteger(1)));
    return address;
  }

  static final class Gpus extends Devices {
    private final Platform platform;
    private final Driver driver;

    Gpus(Platform platform) {
      this.platform = platform;
      this.driver = platform.driver();
    }

    @Override
    Options current() {
      try {
        return numbered(driver.currentContext() == 0 ? 0 : driver.currentDevice());
      } catch (PlatformException driverNotStarted) {
        // The join starts it, or explains why it cannot.
        return numbered(0);
      }
    }

    @Override
    Options numbered(int ordinal) {
      return Options.defaults().device(ordinal);
    }

    @Override
    long allocate(long bytes) {
      driver.init(0);
      if (driver.currentContext() == 0) {
        // As the CUDA runtime does, for a thread that has chosen no device.
        driver.setCurrentContext(driver.retainPrimaryContext(driver.device(0)));
      }
      long context = driver.currentContext();
      long address = platform.deviceMemory().allocate(bytes);
      return keep(address, bytes, () -> in(context, () -> platform.deviceMemory().free(address)));
    }

    @Override
    void order(Communicator rank, long first, long then) {
      if (first == then) {
        return;
      }
      int device = driver.device(rank.device().orElseThrow());
      long context = driver.retainPrimaryContext(device);
      try {
        in(context, () -> order(first, then));
      } finally {
        driver.releasePrimaryContext(device);
      }
    }

    private void order(long first, long then) {
      long event = platform.events().create(false);
      try {
        platform.events().record(event, first);
        platform.streams().waitEvent(then, event);
      } finally {
        platform.events().destroy(event);
      }
    }

    private void in(long context, Runnable work) {
      long callers = driver.currentContext();
      driver.setCurrentContext(context);
      try {
        work.run();
      } finally {
        driver.setCurrentContext(callers);
      }
    }
  }

  static final class Cpus extends Devices {
    private final Memory memory;

    Cpus(Memory memory) {
      this.memory = memory;
    }

    @Override
    Options current() {
      return Options.defaults();
    }

    @Override
    Options numbered(int ordinal) {
      return Options.defaults();
    }

    @Override
    long allocate(long bytes) {
      long address = memory.mapAnonymous(bytes);
      return keep(address, bytes, () -> memory.unmap(address, bytes));
    }
  }
}
