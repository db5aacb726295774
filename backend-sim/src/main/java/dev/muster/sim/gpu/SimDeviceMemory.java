package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Resource;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.os.HostMapping;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import java.lang.foreign.MemorySegment;

/** Device memory, its IPC handles, and pinned host memory. */
final class SimDeviceMemory implements DeviceMemory {
  private static final long SMALL_UNIT = 512;
  private static final long LARGE_UNIT = 2L << 20;

  private final Session session;
  private final Client client;
  private final AddressSpace space;

  SimDeviceMemory(Session session) {
    this.session = session;
    this.client = session.client;
    this.space = session.space;
  }

  @Override
  public long allocate(long bytes) {
    Context context = session.beginInContext("cuMemAlloc");
    client.require(bytes != 0, CudaError.INVALID_VALUE);
    long unit = bytes > LARGE_UNIT / 2 ? LARGE_UNIT : SMALL_UNIT;
    var allocation = new Allocation(context, Block.allocate(session, context.device, bytes, unit));
    space.add(allocation);
    context.own(allocation);
    return allocation.address();
  }

  @Override
  public void free(long address) {
    session.beginInAnyContext("cuMemFree");
    if (address != 0) {
      Allocation allocation = startingAt(address, Allocation.class);
      Context owner = allocation.context;
      owner.releaseWhenIdle(allocation, () -> owner.release(allocation), CudaError.INVALID_VALUE);
    }
  }

  @Override
  public long freeBytes() {
    session.begin("cuMemGetInfo", 0);
    return session.current().healthy().device.freeBytes();
  }

  @Override
  public Range range(long address) {
    session.begin("cuMemGetAddressRange", Scheduler.NEUTRAL);
    session.current();
    if (space.find(address) instanceof DeviceMapping mapping) {
      client.require(
          !(mapping instanceof CuMemMapping virtual) || virtual.hasDeviceUsers(),
          CudaError.NOT_FOUND);
      // For cuMem host memory the real driver gives the size, and 0 for the address.
      return new Range(mapping.block.device == null ? 0 : mapping.address(), mapping.bytes());
    }
    Registration pinned = client.found(session.registrationAt(address), CudaError.NOT_FOUND);
    return new Range(pinned.address(), pinned.end() - pinned.address());
  }

  @Override
  public void fill(long address, int value, long count) {
    Context context = session.beginInContext("cuMemsetD32");
    client.require(
        count == 0 || (address % 4 == 0 && count > 0 && count <= AddressSpace.MOST_BYTES),
        CudaError.INVALID_VALUE);
    checkCopy(context, address, 4 * count);
    context.engine.enqueue(
        Work.of(
            new SimStream(context), "a fill", () -> context.bus.fill(address, value, 4 * count)));
  }

  @Override
  public void write(long address, MemorySegment source) {
    Context context = session.beginInContext("cuMemcpyHtoD");
    long bytes = source.byteSize();
    checkTransfer(context, address, bytes);
    var stream = new SimStream(context);
    // The driver synchronises the stream before it stages a copy from pageable memory.
    context.engine.await(stream);
    context.healthy();
    MemorySegment staged =
        MemorySegment.ofArray(new long[Math.toIntExact((bytes + 7) / 8)]).asSlice(0, bytes);
    staged.copyFrom(source);
    context.engine.enqueue(
        Work.of(stream, "a copy", () -> context.bus.write(address, staged, DeviceBus.By.COPY)));
  }

  @Override
  public void read(long address, MemorySegment target) {
    Context context = session.beginInContext("cuMemcpyDtoH");
    checkTransfer(context, address, target.byteSize());
    // The bytes move on the caller's thread, to which the target may be confined.
    Work turn = Work.of(new SimStream(context), "a copy", () -> {});
    context.engine.enqueue(turn);
    turn.await(client.thread());
    checkCopy(context.healthy(), address, target.byteSize());
    context.bus.read(address, target, DeviceBus.By.COPY);
  }

  private void checkTransfer(Context context, long address, long bytes) {
    if (bytes > 0
        && space.find(address) instanceof CuMemMapping mapping
        && mapping.block.device == null
        && !mapping.isOnHost()
        && !mapping.hasDeviceUsers()
        && bytes <= mapping.end() - address) {
      client.undefined("copied to or from cuMem host memory to which nothing has access");
    }
    checkCopy(context, address, bytes);
  }

  private void checkCopy(Context context, long address, long bytes) {
    Registration pinned = session.registrationAt(address);
    client.require(pinned == null || bytes <= pinned.end() - address, CudaError.INVALID_VALUE);
    try {
      context.bus.check(address, bytes, DeviceBus.By.COPY);
    } catch (BadAccess e) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
  }

  @Override
  public IpcHandle exportIpc(long address) {
    session.beginUnlessZero("cuIpcGetMemHandle", address, CudaError.INVALID_VALUE);
    session.current().healthy();
    if (space.find(address) instanceof Allocation allocation) {
      return allocation.handle();
    }
    throw client.fail(CudaError.INVALID_VALUE);
  }

  @Override
  public long openIpc(IpcHandle handle) {
    Context context = session.beginInContext("cuIpcOpenMemHandle");
    Allocation source = client.found(session.devices.find(handle), CudaError.INVALID_VALUE);
    Session exporter = source.context.session;
    client.require(exporter != session, CudaError.INVALID_CONTEXT);
    client.require(!(exporter.hasEnded() && source.isFreed()), CudaError.INVALID_HANDLE);
    IpcImport open =
        source.imports.stream()
            .filter(each -> each.context == context)
            .findFirst()
            .orElseGet(() -> newImport(context, source));
    open.open();
    return open.address();
  }

  private IpcImport newImport(Context context, Allocation source) {
    Session exporter = source.context.session;
    client.require(!exporter.hasEnded(), CudaError.INVALID_HANDLE);
    Device home = source.context.device;
    if (source.isFreed()) {
      client.report(
          Violation.Kind.FREED_MEMORY,
          client.where() + " opened memory that " + exporter.client.name() + " has freed");
    }
    client.require(exporter.space.find(source.address()) == source, CudaError.INVALID_HANDLE);
    String namespace = session.view.container().ipcNamespace();
    client.require(
        exporter.view.container().ipcNamespace().equals(namespace) && session.mayUse(home),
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
    session.begin("cuIpcCloseMemHandle");
    session.current();
    IpcImport open = startingAt(address, IpcImport.class);
    open.context.releaseWhenIdle(open, open::close, CudaError.INVALID_VALUE);
  }

  @Override
  public void registerHost(long address, long bytes) {
    Context context = session.beginInContext("cuMemHostRegister");
    if (!(space.find(address) instanceof HostMapping mapping)
        || bytes <= 0
        || bytes > mapping.end() - address) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    var last = session.registrations.lowerEntry(address + bytes);
    client.require(
        last == null || last.getValue().end() <= address, CudaError.HOST_MEMORY_ALREADY_REGISTERED);
    try {
      mapping.pages().touch(address - mapping.address(), bytes);
    } catch (BadAccess e) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    Account.Entry entry = client.acquire(Resource.HOST_REGISTRATION, address, bytes, "");
    var pinned = new Registration(context, mapping, address, address + bytes, entry);
    mapping.pin();
    session.registrations.put(address, pinned);
    context.own(pinned);
  }

  @Override
  public long hostOnDevice(long address) {
    session.beginInContext("cuMemHostGetDevicePointer");
    if (space.find(address) instanceof CuMemMapping mapping && mapping.hasDeviceUsers()) {
      return mapping.address();
    }
    client.require(session.registrationAt(address) != null, CudaError.INVALID_VALUE);
    return address;
  }

  @Override
  public void unregisterHost(long address) {
    session.beginInAnyContext("cuMemHostUnregister");
    client.require(
        address != 0 && !(space.find(address) instanceof DeviceMapping), CudaError.INVALID_VALUE);
    Registration pinned =
        client.found(session.registrationAt(address), CudaError.HOST_MEMORY_NOT_REGISTERED);
    client.require(pinned.address() == address, CudaError.INVALID_VALUE);
    Context owner = pinned.context();
    owner.releaseWhenIdle(
        pinned, () -> owner.release(pinned), CudaError.HOST_MEMORY_NOT_REGISTERED);
  }

  private <T extends Mapping> T startingAt(long address, Class<T> type) {
    Mapping mapping = client.found(space.find(address), CudaError.INVALID_VALUE);
    client.require(
        type.isInstance(mapping) && mapping.address() == address, CudaError.INVALID_VALUE);
    return type.cast(mapping);
  }
}
