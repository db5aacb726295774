package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.DeviceMemory.Attributes;
import dev.muster.platform.DeviceMemory.Kind;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Device memory, pinned memory, IPC handles, and what a pointer is. */
final class MemoryCalls extends Calls {
  private static final long PITCH_ALIGNMENT = 512;

  /** An allocation that may need what a process held that has just died. */
  private static final long LARGE_BYTES = 16 << 20;

  private static final int CONTEXT = 1;
  private static final int MEMORY_TYPE = 2;
  private static final int DEVICE_POINTER = 3;
  private static final int HOST_POINTER = 4;
  private static final int SYNC_MEMOPS = 6;
  private static final int BUFFER_ID = 7;
  private static final int IS_MANAGED = 8;
  private static final int DEVICE_ORDINAL = 9;
  private static final int IS_LEGACY_CUDA_IPC_CAPABLE = 10;
  private static final int RANGE_START_ADDR = 11;
  private static final int RANGE_SIZE = 12;
  private static final int MAPPED = 13;
  private static final int MEMPOOL_HANDLE = 17;

  static final int POINTER_ATTRIBUTES_BYTES = 24;

  /** Managed memory is pinned memory here: the host and every device reach both alike. */
  private static final class Managed {
    final Set<Long> bufferIds = ConcurrentHashMap.newKeySet();
  }

  private final Managed managed = process.part(Managed.class, Managed::new);

  MemoryCalls(Caller caller) {
    super(caller);
  }

  @Also("cudaMalloc")
  public void cuMemAlloc_v2(LongOut address, long bytes) {
    if (bytes >= LARGE_BYTES) {
      process.machine.catchUp(process);
    }
    address.set(bytes == 0 && library().isRuntime() ? 0 : memory().allocate(bytes));
  }

  @Like(Cu.cuMemAlloc)
  public void cuMemAllocPitch_v2(
      LongOut address, LongOut pitch, long width, long height, int element) {
    cudaMallocPitch(address, pitch, width, height);
  }

  @Like(Cu.cuMemAlloc)
  public void cudaMallocPitch(LongOut address, LongOut pitch, long width, long height) {
    long row = (width + PITCH_ALIGNMENT - 1) & -PITCH_ALIGNMENT;
    require(
        width >= 0 && height >= 0 && Math.multiplyHigh(row, height) == 0, CudaError.OUT_OF_MEMORY);
    cuMemAlloc_v2(address, row * height);
    pitch.set(row);
  }

  @Also("cudaMallocManaged")
  @Like(Cu.cuMemAlloc)
  public void cuMemAllocManaged(LongOut address, long bytes, int flags) {
    require(bytes != 0 || library().isRuntime());
    long made = memory().allocateHost(bytes);
    if (made != 0) {
      managed.bufferIds.add(memory().attributes(made).bufferId());
    }
    address.set(made);
  }

  @Also("cudaFree")
  public void cuMemFree_v2(long address) {
    if (process.hasExportedIpc) {
      process.machine.catchUp(process);
    }
    if (!managed.bufferIds.isEmpty() && kindOf(memory().attributes(address)) == Kind.MANAGED) {
      memory().freeHost(address);
    } else {
      memory().free(address);
    }
  }

  @Also("cudaMemGetInfo")
  public void cuMemGetInfo_v2(Pointer free, Pointer total) {
    process.machine.catchUp(process);
    free.offerLong(memory().freeBytes());
    total.offerLong(driver().totalMemory(driver().currentDevice()));
  }

  public void cuMemGetAddressRange_v2(Pointer base, Pointer bytes, long address) {
    DeviceMemory.Range range = memory().range(address);
    base.offerLong(range.address());
    bytes.offerLong(range.bytes());
  }

  @Also("cudaHostAlloc")
  public void cuMemHostAlloc(LongOut address, long bytes, int flags) {
    address.set(memory().allocateHost(bytes));
  }

  @Also("cudaMallocHost")
  @Like(Cu.cuMemHostAlloc)
  public void cuMemAllocHost_v2(LongOut address, long bytes) {
    cuMemHostAlloc(address, bytes, 0);
  }

  @Also("cudaFreeHost")
  public void cuMemFreeHost(long address) {
    memory().freeHost(address);
  }

  @Also("cudaHostRegister")
  public void cuMemHostRegister_v2(long address, long bytes, int flags) {
    memory().registerHost(address, bytes);
  }

  @Also("cudaHostUnregister")
  public void cuMemHostUnregister(long address) {
    memory().unregisterHost(address);
  }

  @Also("cudaHostGetDevicePointer")
  public void cuMemHostGetDevicePointer_v2(LongOut onDevice, long address, int flags) {
    require(flags == 0);
    onDevice.set(memory().hostOnDevice(address));
  }

  @Also("cudaIpcGetMemHandle")
  public void cuIpcGetMemHandle(Pointer handle, long address) {
    process.hasExportedIpc = true;
    handle.write(memory().exportIpc(address).bytes());
  }

  @Also({"cuIpcOpenMemHandle", "cudaIpcOpenMemHandle"})
  public void cuIpcOpenMemHandle_v2(LongOut address, IpcHandle handle, int flags) {
    process.machine.catchUp(process);
    address.set(memory().openIpc(handle));
  }

  @Also("cudaIpcCloseMemHandle")
  public void cuIpcCloseMemHandle(long address) {
    memory().closeIpc(address);
  }

  /** No card can reach this memory, since the program's verbs are the real machine's. */
  public int cuMemGetHandleForAddressRange(
      Pointer handle, long address, long bytes, int type, long flags) {
    return CudaError.NOT_SUPPORTED.code();
  }

  public void cuPointerGetAttribute(Pointer value, int attribute, long address) {
    if (attribute == DEVICE_POINTER) {
      value.setLong(memory().devicePointer(address));
      return;
    }
    Attributes known = memory().attributes(address);
    require(
        known.kind() != Kind.UNKNOWN && (attribute != HOST_POINTER || known.kind() == Kind.HOST));
    answer(value, attribute, known, address);
  }

  public void cuPointerGetAttributes(int count, Pointer attributes, Pointer values, long address) {
    Attributes known = memory().attributes(address);
    for (long i = 0; i < count; i++) {
      answer(
          values.plus(i * Long.BYTES).follow(),
          attributes.plus(i * Integer.BYTES).getInt(),
          known,
          address);
    }
  }

  /** Every copy here is as synchronous as the one attribute that can be set asks. */
  public void cuPointerSetAttribute(Pointer value, int attribute, long address) {
    require(attribute == SYNC_MEMOPS && memory().attributes(address).kind() != Kind.UNKNOWN);
  }

  @Like(Cu.cuPointerGetAttributes)
  public void cudaPointerGetAttributes(Pointer attributes, long address) {
    Attributes known = memory().attributes(address);
    ByteBuffer struct = Pointer.newStruct(POINTER_ATTRIBUTES_BYTES);
    struct.putInt(number(kindOf(known))).putInt(known.device());
    struct.putLong(known.kind() == Kind.UNKNOWN ? 0 : address);
    struct.putLong(known.kind() == Kind.DEVICE ? 0 : address);
    attributes.write(struct);
  }

  private void answer(Pointer value, int attribute, Attributes known, long address) {
    Kind kind = kindOf(known);
    switch (attribute) {
      case CONTEXT -> value.setLong(contextOf(known.device()));
      case MEMORY_TYPE -> value.setInt(number(kind == Kind.MANAGED ? Kind.DEVICE : kind));
      case DEVICE_POINTER -> value.setLong(kind == Kind.UNKNOWN ? 0 : address);
      case HOST_POINTER -> value.setLong(known.kind() == Kind.HOST ? address : 0);
      case SYNC_MEMOPS -> value.setInt(0);
      case BUFFER_ID -> value.setLong(known.bufferId());
      case IS_MANAGED -> value.setInt(kind == Kind.MANAGED ? 1 : 0);
      case DEVICE_ORDINAL -> value.setInt(known.device());
      case IS_LEGACY_CUDA_IPC_CAPABLE -> value.setInt(known.ipcCapable() ? 1 : 0);
      case RANGE_START_ADDR -> value.setLong(known.range().address());
      case RANGE_SIZE -> value.setLong(known.range().bytes());
      case MAPPED -> value.setInt(kind == Kind.UNKNOWN ? 0 : 1);
      case MEMPOOL_HANDLE -> value.setLong(known.pool());
      default -> throw unsupported("for attribute " + attribute);
    }
  }

  private long contextOf(int device) {
    return process.contextDevices.entrySet().stream()
        .filter(context -> context.getValue() == device)
        .mapToLong(Map.Entry::getKey)
        .findAny()
        .orElse(0);
  }

  private Kind kindOf(Attributes known) {
    return managed.bufferIds.contains(known.bufferId()) ? Kind.MANAGED : known.kind();
  }
}
