package dev.muster.standin.calls;

import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.Resource;
import dev.muster.sim.AttachedProcess;
import dev.muster.standin.client.Pointer;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.Token;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Virtual memory management. */
final class CuMemCalls extends Calls {
  static final int PROPERTIES_BYTES = 32;
  static final int PROPERTIES_LOCATION = 8;
  static final int ACCESS_BYTES = 12;
  static final int ACCESS_FLAGS = 8;

  private static final int PINNED = 1;
  private static final int POSIX_FILE_DESCRIPTOR = 1;
  private static final int ON_DEVICE = 1;
  private static final int ON_HOST = 2;
  private static final int ON_HOST_NUMA = 3;
  private static final int ON_HOST_NUMA_CURRENT = 4;
  private static final int READ_WRITE = 3;

  /** A handle. The simulator's lasts while it is mapped, since a mapping can give it back. */
  private static final class Allocation {
    final long handle;
    final CuMem.Location location;
    final int handleTypes;
    int references = 1;
    int mappings;

    Allocation(long handle, CuMem.Location location, int handleTypes) {
      this.handle = handle;
      this.location = location;
      this.handleTypes = handleTypes;
    }
  }

  private record Mapped(long end, Allocation allocation) {}

  private static final class Allocations {
    final Map<Long, Allocation> byHandle = new HashMap<>();
    final TreeMap<Long, Mapped> byAddress = new TreeMap<>();
  }

  private final Allocations known = process.part(Allocations.class, Allocations::new);

  CuMemCalls(Caller caller) {
    super(caller);
  }

  public void cuMemGetAllocationGranularity(LongOut bytes, Pointer properties, int option) {
    bytes.set(cuMem().granularity(location(properties.plus(PROPERTIES_LOCATION))));
  }

  public void cuMemCreate(LongOut handle, long bytes, Pointer properties, long flags) {
    int handleTypes = properties.plus(Integer.BYTES).getInt();
    require(flags == 0 && properties.getInt() == PINNED);
    require((handleTypes & ~POSIX_FILE_DESCRIPTOR) == 0, CudaError.NOT_SUPPORTED);
    CuMem.Location location = location(properties.plus(PROPERTIES_LOCATION));
    handle.set(add(new Allocation(cuMem().create(bytes, location), location, handleTypes)));
  }

  public void cuMemRelease(long handle) {
    synchronized (known) {
      Allocation allocation = known.byHandle.get(handle);
      if (allocation == null) {
        cuMem().release(handle);
        return;
      }
      require(allocation.references > 0);
      allocation.references--;
      if (!process.ledger().remove(Resource.CUMEM_HANDLE, handle) && allocation.mappings > 0) {
        process.ledger().excuse(Resource.CUMEM_HANDLE, handle);
      }
      releaseIfUnused(allocation);
    }
  }

  public void cuMemRetainAllocationHandle(LongOut handle, long address) {
    synchronized (known) {
      var below = known.byAddress.floorEntry(address);
      Mapped mapped = found(below == null ? null : below.getValue(), CudaError.INVALID_VALUE);
      require(address < mapped.end);
      mapped.allocation.references++;
      process
          .ledger()
          .add(Resource.CUMEM_HANDLE, mapped.allocation.handle, caller.callSite("acquired"));
      handle.set(mapped.allocation.handle);
    }
  }

  public void cuMemGetAllocationPropertiesFromHandle(Pointer properties, long handle) {
    Allocation allocation = found(find(handle), CudaError.INVALID_VALUE);
    ByteBuffer struct =
        Pointer.newStruct(PROPERTIES_BYTES).putInt(PINNED).putInt(allocation.handleTypes);
    switch (allocation.location) {
      case CuMem.OnDevice(int device) -> struct.putInt(ON_DEVICE).putInt(device);
      case CuMem.OnHost(int node) -> struct.putInt(ON_HOST_NUMA).putInt(node);
    }
    properties.write(struct);
  }

  public void cuMemExportToShareableHandle(Pointer shareable, long handle, int type, long flags) {
    shareable.required();
    Allocation allocation = find(handle);
    require(type == POSIX_FILE_DESCRIPTOR && (allocation == null || allocation.handleTypes != 0));
    process.machine.catchUp(process);
    AttachedProcess.Detached file = process.driver().detach(cuMem().exportDescriptor(handle));
    var token = new Token();
    process.machine.export(token, file, Objects.requireNonNull(allocation).location);
    process.descriptors.put(token.name(), caller.callSite("acquired"));
    int descriptor = token.giveTo(caller.channel);
    require(descriptor >= 0, CudaError.OPERATING_SYSTEM);
    shareable.setInt(descriptor);
  }

  public void cuMemImportFromShareableHandle(LongOut handle, long shareable, int type) {
    require(type == POSIX_FILE_DESCRIPTOR, CudaError.NOT_SUPPORTED);
    int[] descriptor = {ProgramChannel.NONE};
    Optional<CuMem.Location> location =
        process.machine.importFrom(
            process.client.fileOf((int) shareable),
            file -> descriptor[0] = process.driver().install(file));
    try {
      long imported = cuMem().importDescriptor(descriptor[0]);
      handle.set(add(new Allocation(imported, location.orElseThrow(), POSIX_FILE_DESCRIPTOR)));
    } finally {
      location.ifPresent(_ -> platform().descriptors().close(descriptor[0]));
    }
  }

  public void cuMemAddressReserve(
      LongOut address, long bytes, long alignment, long hint, long flags) {
    require(flags == 0 && Long.bitCount(alignment) <= 1);
    if (alignment > cuMem().granularity(new CuMem.OnDevice(0))) {
      throw unsupported("with an alignment above 2 MiB");
    }
    address.set(cuMem().reserve(bytes));
  }

  public void cuMemAddressFree(long address, long bytes) {
    cuMem().unreserve(address, bytes);
  }

  public void cuMemMap(long address, long bytes, long offset, long handle, long flags) {
    require(offset == 0, CudaError.NOT_SUPPORTED);
    require(flags == 0);
    synchronized (known) {
      cuMem().map(address, bytes, handle);
      Allocation allocation = Objects.requireNonNull(find(handle));
      allocation.mappings++;
      known.byAddress.put(address, new Mapped(address + bytes, allocation));
    }
  }

  public void cuMemUnmap(long address, long bytes) {
    synchronized (known) {
      cuMem().unmap(address, bytes);
      Map<Long, Mapped> gone = known.byAddress.subMap(address, address + bytes);
      for (Mapped mapped : gone.values()) {
        mapped.allocation.mappings--;
        releaseIfUnused(mapped.allocation);
      }
      gone.clear();
    }
  }

  public void cuMemSetAccess(long address, long bytes, Pointer accesses, long count) {
    for (CuMem.Location user : users(accesses, count)) {
      cuMem().allowAccess(address, bytes, user);
    }
  }

  public void cuMemGetAccess(LongOut flags, Pointer user, long address) {
    flags.set(flagsOf(cuMem().access(address, location(user))));
  }

  /** Whom some {@code CUmemAccessDesc} let in. The right to read is taken for that to write too. */
  List<CuMem.Location> users(Pointer accesses, long count) {
    require(count > 0);
    List<CuMem.Location> users = new ArrayList<>();
    for (long i = 0; i < count; i++) {
      Pointer access = accesses.plus(i * ACCESS_BYTES);
      if (access.plus(ACCESS_FLAGS).getInt() == 0) {
        throw unsupported("to take access away");
      }
      users.add(location(access));
    }
    return users;
  }

  static int flagsOf(CuMem.Access access) {
    return access == CuMem.Access.READ_WRITE ? READ_WRITE : number(access);
  }

  static CuMem.Location location(Pointer location) {
    ByteBuffer struct = location.struct(2 * Integer.BYTES);
    return switch (struct.getInt()) {
      case ON_DEVICE -> new CuMem.OnDevice(struct.getInt());
      case ON_HOST_NUMA -> new CuMem.OnHost(struct.getInt());
      case ON_HOST, ON_HOST_NUMA_CURRENT -> new CuMem.OnHost(0);
      default -> throw new Refused(CudaError.INVALID_VALUE);
    };
  }

  private long add(Allocation allocation) {
    synchronized (known) {
      known.byHandle.put(allocation.handle, allocation);
    }
    return allocation.handle;
  }

  private @Nullable Allocation find(long handle) {
    synchronized (known) {
      return known.byHandle.get(handle);
    }
  }

  private void releaseIfUnused(Allocation allocation) {
    if (allocation.references + allocation.mappings == 0) {
      known.byHandle.remove(allocation.handle);
      cuMem().release(allocation.handle);
    }
  }

  private CuMem cuMem() {
    return platform().cuMem();
  }
}
