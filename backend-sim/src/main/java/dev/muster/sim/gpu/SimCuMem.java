package dev.muster.sim.gpu;

import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Resource;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.os.DescriptorTable;
import dev.muster.sim.os.OpenFile;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Virtual memory management. None of it needs a context. */
final class SimCuMem implements CuMem {
  private static final long GRANULARITY = 2L << 20;
  private static final int HOST_MEMORY_SINCE = 12020;

  private record Handle(PhysicalMemory block, boolean imported, Account.Entry entry) {}

  record Reservation(long bytes, Account.Entry entry) {}

  /** A descriptor's reference to an allocation. */
  private static final class Exported extends OpenFile {
    final PhysicalMemory block;

    Exported(PhysicalMemory block) {
      this.block = block;
      block.retain();
    }

    @Override
    protected String describe() {
      return "cuMem allocation";
    }

    @Override
    protected void closed() {
      block.release();
    }
  }

  private final DriverState driverState;
  private final Client client;
  private final AddressSpace space;
  private final DescriptorTable table;
  private final Map<Long, Handle> handles = new TreeMap<>();
  private final TreeMap<Long, Reservation> reservations;

  SimCuMem(DriverState driverState, DescriptorTable table) {
    this.driverState = driverState;
    this.client = driverState.client;
    this.space = driverState.space;
    this.table = table;
    this.reservations = driverState.reservations;
  }

  @Override
  public long granularity(Location location) {
    driverState.begin(Cu.cuMemGetAllocationGranularity, Scheduler.NEUTRAL);
    return GRANULARITY;
  }

  @Override
  public long create(long bytes, Location location) {
    driverState.begin(Cu.cuMemCreate);
    checkSize(bytes);
    SimDevice device = deviceAt(location, CudaError.INVALID_DEVICE);
    if (device == null) {
      client.require(hostBehaviour() != Gpu.CuMemHost.CREATE_REFUSED, CudaError.NOT_PERMITTED);
    } else {
      client.require(!device.isLost(), CudaError.DEVICE_UNAVAILABLE);
      client.require(
          device.supports(DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)
              && device.supports(DeviceAttribute.HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED),
          CudaError.NOT_SUPPORTED);
    }
    return newHandle(PhysicalMemory.allocate(driverState, device, bytes, GRANULARITY), false);
  }

  @Override
  public void release(long handle) {
    driverState.begin(Cu.cuMemRelease);
    Handle held = held(handle);
    handles.remove(handle);
    held.entry.release();
    held.block.release();
  }

  @Override
  public int exportDescriptor(long handle) {
    driverState.begin(Cu.cuMemExportToShareableHandle);
    Handle held = held(handle);
    client.require(!held.imported, CudaError.INVALID_VALUE);
    client.require(table.hasRoom(1), CudaError.OPERATING_SYSTEM);
    return table.install(new Exported(held.block));
  }

  @Override
  public long importDescriptor(int descriptor) {
    driverState.begin(Cu.cuMemImportFromShareableHandle);
    if (!(table.find(descriptor) instanceof Exported file)) {
      throw client.fail(CudaError.UNKNOWN);
    }
    PhysicalMemory block = file.block;
    if (block.device != null) {
      client.require(driverState.mayUse(block.device), CudaError.INVALID_DEVICE);
    } else if (block.creator != driverState) {
      client.require(hostBehaviour() != Gpu.CuMemHost.IMPORT_REFUSED, CudaError.OPERATING_SYSTEM);
    }
    block.retain();
    return newHandle(block, true);
  }

  @Override
  public long reserve(long bytes) {
    driverState.begin(Cu.cuMemAddressReserve);
    checkSize(bytes);
    client.require(bytes > 0 && bytes <= AddressSpace.MOST_BYTES, CudaError.OUT_OF_MEMORY);
    long address = space.reserve(bytes);
    reservations.put(
        address,
        new Reservation(bytes, client.acquire(Resource.ADDRESS_RANGE, address, bytes, "")));
    return address;
  }

  @Override
  public void unreserve(long address, long bytes) {
    driverState.begin(Cu.cuMemAddressFree);
    Reservation range = client.found(reservations.get(address), CudaError.INVALID_VALUE);
    client.require(
        range.bytes == bytes && !space.overlaps(address, bytes), CudaError.INVALID_VALUE);
    reservations.remove(address);
    range.entry.release();
  }

  @Override
  public void map(long address, long bytes, long handle) {
    driverState.begin(Cu.cuMemMap);
    PhysicalMemory block = held(handle).block;
    client.require(address != 0 && bytes != 0, CudaError.INVALID_VALUE);
    client.require(bytes == block.size(), CudaError.NOT_SUPPORTED);
    client.require(
        isReserved(address, bytes) && !space.overlaps(address, bytes), CudaError.INVALID_VALUE);

    space.add(
        new CuMemMapping(
            driverState,
            address,
            block,
            client.acquire(Resource.CUMEM_MAPPING, address, bytes, "")));
  }

  @Override
  public void unmap(long address, long bytes) {
    driverState.begin(Cu.cuMemUnmap);
    client.require(isReserved(address, bytes), CudaError.INVALID_VALUE);
    // Gaps are skipped, but no mapping is split.
    var inside = new ArrayList<CuMemMapping>();
    for (Mapping mapping : space.all()) {
      if (mapping instanceof CuMemMapping virtual
          && mapping.end() > address
          && mapping.address() < address + bytes) {
        client.require(
            mapping.address() >= address && mapping.end() <= address + bytes,
            CudaError.INVALID_VALUE);
        inside.add(virtual);
      }
    }
    inside.forEach(mapping -> mapping.destroy(space));
  }

  @Override
  public void allowAccess(long address, long bytes, Location user) {
    driverState.begin(Cu.cuMemSetAccess);
    // The driver does not look at the number of a host's node here.
    SimDevice device = user instanceof OnHost ? null : deviceAt(user, CudaError.INVALID_VALUE);
    for (CuMemMapping mapping : wholeMappings(address, bytes)) {
      SimDevice home = mapping.block.device;
      if (device == null) {
        client.require(home == null, CudaError.NOT_SUPPORTED);
        mapping.allowHost();
        space.showToHost(mapping);
      } else {
        client.require(home == null || device.canMap(home), CudaError.INVALID_DEVICE);
        client.require(mapping.allow(device), CudaError.TOO_MANY_PEERS);
      }
    }
  }

  @Override
  public Access access(long address, Location user) {
    driverState.begin(Cu.cuMemGetAccess, Scheduler.NEUTRAL);
    client.require(address != 0, CudaError.INVALID_VALUE);
    SimDevice device = user instanceof OnHost ? null : deviceAt(user, CudaError.INVALID_DEVICE);
    if (!(space.find(address) instanceof CuMemMapping mapping)) {
      client.require(
          space.find(address) instanceof DeviceMapping
              || driverState.registrationAt(address) != null,
          CudaError.INVALID_VALUE);
      return Access.NONE;
    }
    return (device == null ? mapping.isOnHost() : mapping.admits(device))
        ? Access.READ_WRITE
        : Access.NONE;
  }

  /** Drops what a process that has ended held. */
  void reclaim() {
    handles.values().forEach(handle -> handle.block.release());
    handles.clear();
    for (Mapping mapping : space.all()) {
      if (mapping instanceof CuMemMapping virtual) {
        virtual.destroy(space);
      }
    }
  }

  /** Whether a range is aligned, and lies in one reservation. */
  private boolean isReserved(long address, long bytes) {
    var range = reservations.floorEntry(address);
    return range != null
        && (address | bytes) % GRANULARITY == 0
        && bytes > 0
        && bytes <= range.getKey() + range.getValue().bytes - address;
  }

  private List<CuMemMapping> wholeMappings(long address, long bytes) {
    var mappings = new ArrayList<CuMemMapping>();
    long at = address;
    while (at - address < bytes
        && space.find(at) instanceof CuMemMapping mapping
        && mapping.address() == at) {
      mappings.add(mapping);
      at = mapping.end();
    }
    client.require(bytes > 0 && at - address == bytes, CudaError.INVALID_VALUE);
    return mappings;
  }

  /** Checks a location, and returns its device, or null for the host. */
  private @Nullable SimDevice deviceAt(Location location, CudaError noSuchDevice) {
    Machine machine = driverState.devices.machine;
    return switch (location) {
      case OnDevice(int ordinal) -> {
        client.require(
            ordinal >= 0 && ordinal < driverState.view.cudaDevices().size(), noSuchDevice);
        yield driverState.device(ordinal);
      }
      case OnHost(int node) -> {
        client.require(
            machine.driver().version() >= HOST_MEMORY_SINCE
                && machine.numaNodes().stream().anyMatch(each -> each.id() == node),
            CudaError.INVALID_VALUE);
        yield null;
      }
    };
  }

  private Gpu.CuMemHost hostBehaviour() {
    SimContext context = driverState.bound();
    return (context == null ? driverState.device(0) : context.device).spec.cuMemHost();
  }

  private void checkSize(long bytes) {
    client.require(bytes != 0 && bytes % GRANULARITY == 0, CudaError.INVALID_VALUE);
  }

  private Handle held(long handle) {
    if (handle != 0 && !handles.containsKey(handle)) {
      client.undefined("was given 0x" + Long.toHexString(handle) + ", which is no live handle");
    }
    return client.found(handles.get(handle), CudaError.INVALID_VALUE);
  }

  private long newHandle(PhysicalMemory block, boolean imported) {
    long handle = driverState.newHandle();
    handles.put(
        handle,
        new Handle(
            block, imported, client.acquire(Resource.CUMEM_HANDLE, handle, block.size(), "")));
    return handle;
  }
}
