package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Resource;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.os.DescriptorTable;
import dev.muster.sim.os.HostMapping;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.verbs.DmaBuf;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Device memory, its IPC handles, and pinned host memory. */
final class SimDeviceMemory implements DeviceMemory {
  private static final int NO_DEVICE = -2;

  private final DriverState driverState;
  private final DescriptorTable table;
  private final Client client;
  private final AddressSpace space;
  private final Copies copies;

  SimDeviceMemory(DriverState driverState, DescriptorTable table) {
    this.table = table;
    this.driverState = driverState;
    this.client = driverState.client;
    this.space = driverState.space;
    this.copies = new Copies(driverState);
  }

  @Override
  public long allocate(long bytes) {
    SimContext context = driverState.beginInContext(Cu.cuMemAlloc);
    driverState.refuseIfRestricted();
    client.require(bytes != 0, CudaError.INVALID_VALUE);

    var allocation =
        new Allocation(context, PhysicalMemory.allocate(driverState, context.device, bytes));
    space.add(allocation);
    context.own(allocation);
    return allocation.address();
  }

  @Override
  public void free(long address) {
    beginRelease(Cu.cuMemFree, address);
    if (space.find(address) instanceof PoolAllocation) {
      driverState.mappingAt(address, PoolAllocation.class).destroy();
    } else if (address != 0) {
      Allocation allocation = driverState.mappingAt(address, Allocation.class);
      SimContext owner = allocation.context;
      owner.releaseWhenIdle(allocation, () -> owner.release(allocation), CudaError.INVALID_VALUE);
    }
  }

  @Override
  public long freeBytes() {
    driverState.begin(Cu.cuMemGetInfo, 0);
    return driverState.current().healthy().device.freeBytes();
  }

  @Override
  public int exportDmaBuf(long address, long bytes) {
    SimDevice device = driverState.beginInContext(Cu.cuMemGetHandleForAddressRange).device;
    client.require(
        driverState
                .devices
                .machine
                .attribute(device.index, DeviceAttribute.DMA_BUF_SUPPORTED)
                .orElse(0)
            != 0,
        CudaError.NOT_SUPPORTED);
    if (!(space.find(address) instanceof DeviceMapping mapping)
        || bytes <= 0
        || bytes > mapping.end() - address
        || (address | bytes) % Pages.PAGE != 0) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    client.require(table.hasRoom(1), CudaError.OPERATING_SYSTEM);
    return table.install(new DmaBuf(mapping, address, bytes));
  }

  @Override
  public Range range(long address) {
    driverState.begin(Cu.cuMemGetAddressRange, Scheduler.NEUTRAL);
    driverState.current().healthy();
    if (space.find(address) instanceof DeviceMapping mapping) {
      client.require(
          !(mapping instanceof CuMemMapping virtual) || virtual.hasDeviceUsers(),
          CudaError.NOT_FOUND);
      // For cuMem host memory the real driver gives the size, and 0 for the address.
      return new Range(
          mapping instanceof CuMemMapping && mapping.block.device == null ? 0 : mapping.address(),
          mapping.bytes());
    }
    HostRegistration pinned =
        client.found(driverState.registrationAt(address), CudaError.NOT_FOUND);
    return new Range(pinned.address(), pinned.end() - pinned.address());
  }

  @Override
  public Attributes attributes(long address) {
    driverState.begin(Cu.cuPointerGetAttributes, Scheduler.NEUTRAL);
    if (space.find(address) instanceof DeviceMapping mapping) {
      SimDevice home = mapping.block.device;
      return new Attributes(
          home == null ? Kind.HOST : Kind.DEVICE,
          switch (mapping) {
            case HostAllocation pinned -> pinned.context.ordinal;
            case IpcImport open -> open.context.ordinal;
            default -> home == null ? 0 : driverState.view.cudaDevices().indexOf(home.index);
          },
          mapping instanceof CuMemMapping
              ? driverState.reservationAt(address)
              : new Range(mapping.address(), mapping.bytes()),
          mapping.bufferId,
          mapping instanceof Allocation,
          mapping instanceof PoolAllocation pooled ? pooled.pool.handle() : 0);
    }
    HostRegistration pinned = driverState.registrationAt(address);
    return pinned == null
        ? new Attributes(Kind.UNKNOWN, NO_DEVICE, driverState.reservationAt(address), 0, false, 0)
        : new Attributes(
            Kind.HOST,
            pinned.context().ordinal,
            new Range(pinned.address(), pinned.end() - pinned.address()),
            pinned.bufferId(),
            false,
            0);
  }

  @Override
  public long devicePointer(long address) {
    driverState.begin(Cu.cuPointerGetAttribute, Scheduler.NEUTRAL);
    boolean known =
        space.find(address) instanceof DeviceMapping || driverState.registrationAt(address) != null;
    client.require(known, CudaError.INVALID_VALUE);
    SimContext context = driverState.current();
    client.require(
        !(space.find(address) instanceof DeviceMapping mapping) || mapping.admits(context),
        CudaError.INVALID_VALUE);
    return address;
  }

  @Override
  public void fill(long address, int value, long count) {
    copies.fill(
        address,
        value,
        count,
        driverState.beginOn(Cu.cuMemsetD32, Streams.DEFAULT, Scheduler.ACTS));
  }

  @Override
  public void fillAsync(long address, int value, long count, long stream) {
    copies.fill(
        address, value, count, driverState.beginOn(Cu.cuMemsetD32Async, stream, Scheduler.ACTS));
  }

  @Override
  public void copy(long to, long from, long bytes) {
    copies.copy(
        to,
        from,
        bytes,
        driverState.beginOn(Cu.cuMemcpy, Streams.DEFAULT, Scheduler.NEUTRAL),
        true);
  }

  @Override
  public void copyAsync(long to, long from, long bytes, long stream) {
    copies.copy(
        to, from, bytes, driverState.beginOn(Cu.cuMemcpyAsync, stream, Scheduler.NEUTRAL), false);
  }

  @Override
  public void copyPeerAsync(
      long to, long toContext, long from, long fromContext, long bytes, long handle) {
    SimStream stream = driverState.beginOn(Cu.cuMemcpyPeerAsync, handle, Scheduler.ACTS);
    for (long context : List.of(toContext, fromContext)) {
      if (context != 0) {
        driverState.get(context, SimContext.class, "context").healthy();
      }
    }
    copies.check(stream, to, bytes, DeviceBus.By.COPY);
    copies.check(stream, from, bytes, DeviceBus.By.COPY);
    copies.copy(to, from, bytes, stream.refuseIfCapturing(), false);
  }

  @Override
  public void write(long address, MemorySegment source) {
    SimStream stream = driverState.beginOn(Cu.cuMemcpyHtoD, Streams.DEFAULT, Scheduler.ACTS);
    copies.checkTransfer(stream, address, source.byteSize());
    // The driver synchronises the stream before it stages a copy from pageable memory.
    stream.context.queues.synchronize(stream);
    stream.context.healthy();
    copies.upload(address, source, stream);
  }

  @Override
  public void writeAsync(long address, MemorySegment source, long handle) {
    SimStream stream = driverState.beginOn(Cu.cuMemcpyHtoDAsync, handle, Scheduler.ACTS);
    client.require(stream.capture == null, CudaError.STREAM_CAPTURE_UNSUPPORTED);
    copies.checkTransfer(stream, address, source.byteSize());
    copies.upload(address, source, stream);
  }

  @Override
  public void read(long address, MemorySegment target) {
    read(Cu.cuMemcpyDtoH, address, target, Streams.DEFAULT);
  }

  @Override
  public void read(long address, MemorySegment target, long stream) {
    read(Cu.cuMemcpyDtoHAsync, address, target, stream);
  }

  private void read(Cu call, long address, MemorySegment target, long handle) {
    SimStream stream = driverState.beginOn(call, handle, Scheduler.NEUTRAL);
    client.require(stream.capture == null, CudaError.STREAM_CAPTURE_UNSUPPORTED);
    copies.checkTransfer(stream, address, target.byteSize());
    copies.download(address, target, stream);
  }

  @Override
  public long allocateHost(long bytes) {
    SimContext context = driverState.beginInContext(Cu.cuMemHostAlloc);
    driverState.refuseIfRestricted();
    if (bytes == 0) {
      return 0;
    }
    var allocation = new HostAllocation(context, bytes);
    space.add(allocation);
    context.own(allocation);
    return allocation.address();
  }

  @Override
  public void freeHost(long address) {
    beginRelease(Cu.cuMemFreeHost, address);
    if (address != 0) {
      HostAllocation allocation = driverState.mappingAt(address, HostAllocation.class);
      SimContext owner = allocation.context;
      owner.releaseWhenIdle(allocation, () -> owner.release(allocation), CudaError.INVALID_VALUE);
    }
  }

  @Override
  public IpcHandle exportIpc(long address) {
    driverState.beginUnlessZero(Cu.cuIpcGetMemHandle, address, CudaError.INVALID_VALUE);
    driverState.current().healthy();
    if (space.find(address) instanceof Allocation allocation) {
      return allocation.handle();
    }
    throw client.fail(CudaError.INVALID_VALUE);
  }

  @Override
  public long openIpc(IpcHandle handle) {
    SimContext context = driverState.beginInContext(Cu.cuIpcOpenMemHandle);
    Allocation source = client.found(driverState.devices.find(handle), CudaError.INVALID_VALUE);
    DriverState exporter = source.context.driverState;
    client.require(exporter != driverState, CudaError.INVALID_CONTEXT);
    client.require(!(exporter.hasEnded() && source.isFreed()), CudaError.INVALID_HANDLE);
    IpcImport open =
        source.imports.stream()
            .filter(each -> each.context == context)
            .findFirst()
            .orElseGet(() -> newImport(context, source));
    open.open();
    return open.address();
  }

  private IpcImport newImport(SimContext context, Allocation source) {
    DriverState exporter = source.context.driverState;
    client.require(!exporter.hasEnded(), CudaError.INVALID_HANDLE);
    SimDevice home = source.context.device;
    if (source.isFreed()) {
      client.report(
          Violation.Kind.FREED_MEMORY,
          client.where() + " opened memory that " + exporter.client.name() + " has freed",
          new BadAccess(Violation.Kind.FREED_MEMORY, "").in(source).stacks(client.callSite()));
    }
    client.require(exporter.space.find(source.address()) == source, CudaError.INVALID_HANDLE);
    String namespace = driverState.view.container().ipcNamespace();
    client.require(
        exporter.view.container().ipcNamespace().equals(namespace) && driverState.mayUse(home),
        CudaError.MAP_FAILED);
    client.require(context.device.canMap(home), CudaError.PEER_ACCESS_UNSUPPORTED);
    client.require(context.device.connect(home), CudaError.TOO_MANY_PEERS);
    var open = new IpcImport(context, source);
    space.add(open);
    context.own(open);
    return open;
  }

  @Override
  public void closeIpc(long address) {
    driverState.begin(Cu.cuIpcCloseMemHandle);
    driverState.current();
    IpcImport open = driverState.mappingAt(address, IpcImport.class);
    open.context.releaseWhenIdle(open, open::close, CudaError.INVALID_VALUE);
  }

  @Override
  public void registerHost(long address, long bytes) {
    SimContext context = driverState.beginInContext(Cu.cuMemHostRegister);
    driverState.refuseIfRestricted();
    if (!(space.find(address) instanceof HostMapping mapping)
        || bytes <= 0
        || bytes > mapping.end() - address) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    var last = driverState.registrations.lowerEntry(address + bytes);
    client.require(
        last == null || last.getValue().end() <= address, CudaError.HOST_MEMORY_ALREADY_REGISTERED);
    try {
      mapping.pages().touch(address - mapping.address(), bytes);
    } catch (BadAccess e) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    Account.Entry entry = client.acquire(Resource.HOST_REGISTRATION, address, bytes, "");
    var pinned =
        new HostRegistration(
            context, mapping, address, address + bytes, driverState.newHandle(), entry);
    mapping.pin();
    driverState.registrations.put(address, pinned);
    context.own(pinned);
  }

  @Override
  public long hostOnDevice(long address) {
    driverState.beginInContext(Cu.cuMemHostGetDevicePointer);
    if (space.find(address) instanceof CuMemMapping mapping && mapping.hasDeviceUsers()) {
      return mapping.address();
    }
    client.require(
        driverState.registrationAt(address) != null
            || space.find(address) instanceof HostAllocation,
        CudaError.INVALID_VALUE);
    return address;
  }

  @Override
  public void unregisterHost(long address) {
    beginRelease(Cu.cuMemHostUnregister, address);
    client.require(
        address != 0 && !(space.find(address) instanceof DeviceMapping), CudaError.INVALID_VALUE);
    HostRegistration pinned =
        client.found(driverState.registrationAt(address), CudaError.HOST_MEMORY_NOT_REGISTERED);
    client.require(pinned.address() == address, CudaError.INVALID_VALUE);
    SimContext owner = pinned.context();
    owner.releaseWhenIdle(
        pinned, () -> owner.release(pinned), CudaError.HOST_MEMORY_NOT_REGISTERED);
  }

  /**
   * Begins a call that needs no current context. In a failed one it frees nothing, but what it was
   * refused is no leak, and host memory that it could not unpin may be unmapped.
   */
  private void beginRelease(Cu call, long address) {
    driverState.begin(call);
    if (driverState.bound() != null) {
      SimContext context = driverState.current();
      if (context.hasFailed()) {
        client.account().forget(address, Resource.DEVICE_MEMORY, Resource.PINNED_MEMORY);
        HostRegistration pinned = driverState.registrations.get(address);
        if (call == Cu.cuMemHostUnregister && pinned != null) {
          pinned.context().release(pinned);
        }
      }
      context.healthy();
    }
    driverState.refuseIfRestricted();
  }
}
