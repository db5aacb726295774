package dev.muster.sim.gpu;

import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.MemoryPools;
import dev.muster.platform.Resource;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.race.AccessHistory;
import dev.muster.sim.sched.Scheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Memory pools. A pool keeps no memory back: what is freed returns to the device at once. */
final class SimPools implements MemoryPools {
  /** A pool. {@code entry} is null for a device's default one. */
  record Pool(
      long handle, SimDevice device, List<SimDevice> users, Account.@Nullable Entry entry) {}

  private final DriverState driverState;
  private final Client client;
  private final Map<Integer, Pool> defaults = new TreeMap<>();
  private final List<Pool> all = new ArrayList<>();

  SimPools(DriverState driverState) {
    this.driverState = driverState;
    this.client = driverState.client;
  }

  @Override
  public long defaultPool(int device) {
    driverState.begin(Cu.cuDeviceGetDefaultMemPool, Scheduler.NEUTRAL);
    return defaultOf(device).handle;
  }

  @Override
  public long create(int device) {
    driverState.begin(Cu.cuMemPoolCreate);
    driverState.refuseIfRestricted();
    return newPool(device(device), true).handle;
  }

  @Override
  public void destroy(long handle) {
    driverState.begin(Cu.cuMemPoolDestroy);
    driverState.refuseIfRestricted();
    client.found(pool(handle).entry, CudaError.INVALID_VALUE).release();
    driverState.withdraw(handle);
  }

  @Override
  public long allocate(long bytes, long handle) {
    SimStream stream = begin(Cu.cuMemAllocAsync, handle);
    return allocate(bytes, defaultOf(stream.context.ordinal), stream);
  }

  @Override
  public long allocate(long bytes, long pool, long handle) {
    SimStream stream = begin(Cu.cuMemAllocFromPoolAsync, handle);
    return allocate(bytes, pool(pool), stream);
  }

  private long allocate(long bytes, Pool pool, SimStream stream) {
    if (bytes == 0) {
      return 0;
    }

    var allocation =
        new PoolAllocation(
            driverState, pool, PhysicalMemory.allocate(driverState, pool.device, bytes));
    driverState.space.add(allocation);
    if (stream.capture != null) {
      stream.capture.allocations.add(allocation);
    }
    stream.submit(on -> claim(on, "an allocation", allocation, () -> {}));
    return allocation.address();
  }

  @Override
  public void free(long address, long handle) {
    SimStream stream = begin(Cu.cuMemFreeAsync, handle);
    if (address == 0) {
      return;
    }

    DeviceMapping mapping = driverState.mappingAt(address, DeviceMapping.class);
    client.require(
        stream.capture == null
            || (mapping instanceof PoolAllocation own && stream.capture.allocations.contains(own)),
        CudaError.INVALID_VALUE);
    Runnable free;
    switch (mapping) {
      case PoolAllocation pooled -> {
        pooled.entry.release();
        // A graph's own memory lasts from one replay to the next.
        free = stream.capture == null ? pooled::destroy : () -> {};
      }
      case Allocation plain -> {
        plain.entry().release();
        free = () -> plain.context.release(plain);
      }
      default -> throw client.fail(CudaError.INVALID_VALUE);
    }
    mapping.markFreed();
    stream.submit(on -> claim(on, "a free", mapping, free));
  }

  private SimStream begin(Cu call, long handle) {
    SimStream stream = driverState.beginOn(call, handle, Scheduler.ACTS);
    stream.requireValidCapture();
    if (stream.capture == null) {
      driverState.refuseIfRestricted();
    }
    return stream;
  }

  /** Work that counts as writing all of some memory, so that every use must be ordered with it. */
  private static Work claim(SimStream stream, String name, DeviceMapping mapping, Runnable then) {
    return Work.of(
        stream,
        name,
        timeline -> {
          mapping
              .block
              .sharedWithDevice()
              .add(timeline, AccessHistory.Kind.WRITE, 0, mapping.bytes());
          then.run();
        });
  }

  @Override
  public void allowAccess(long handle, int ordinal) {
    driverState.begin(Cu.cuMemPoolSetAccess);
    driverState.refuseIfRestricted();
    Pool pool = pool(handle);
    SimDevice user = driverState.device(ordinal);
    if (!pool.users.contains(user)) {
      client.require(user.canMap(pool.device), CudaError.INVALID_DEVICE);
      client.require(user.connect(pool.device), CudaError.TOO_MANY_PEERS);
      pool.users.add(user);
    }
  }

  @Override
  public CuMem.Access access(long handle, int ordinal) {
    driverState.begin(Cu.cuMemPoolGetAccess, Scheduler.NEUTRAL);
    driverState.refuseIfRestricted();
    return pool(handle).users.contains(device(ordinal))
        ? CuMem.Access.READ_WRITE
        : CuMem.Access.NONE;
  }

  /** Drops what a process that has ended held. */
  void reclaim() {
    for (Mapping mapping : driverState.space.all()) {
      if (mapping instanceof PoolAllocation pooled) {
        pooled.destroy();
      }
    }
    all.forEach(pool -> pool.users.forEach(user -> user.disconnect(pool.device)));
    all.clear();
  }

  private Pool defaultOf(int ordinal) {
    return defaults.computeIfAbsent(ordinal, _ -> newPool(driverState.device(ordinal), false));
  }

  private Pool newPool(SimDevice device, boolean created) {
    long handle = driverState.newHandle();
    Account.Entry entry = created ? client.acquire(Resource.MEMORY_POOL, handle, 0, "") : null;
    var pool = new Pool(handle, device, new ArrayList<>(List.of(device)), entry);
    driverState.publish(handle, pool);
    all.add(pool);
    return pool;
  }

  private Pool pool(long handle) {
    return driverState.get(handle, Pool.class, "pool", CudaError.INVALID_VALUE);
  }

  private SimDevice device(int ordinal) {
    client.require(
        ordinal >= 0 && ordinal < driverState.view.cudaDevices().size(), CudaError.INVALID_VALUE);
    return driverState.device(ordinal);
  }
}
