package dev.muster.platform;

import static dev.muster.platform.CudaError.INVALID_HANDLE;
import static dev.muster.platform.CudaError.MAP_FAILED;
import static dev.muster.platform.CudaError.OPERATING_SYSTEM;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.TOO_MANY_PEERS;
import static dev.muster.platform.CudaError.UNKNOWN;

import dev.muster.Internal;
import java.lang.foreign.MemorySegment;

/** Device memory, its IPC handles, and pinned host memory. Every call uses the current context. */
public interface DeviceMemory {
  /** A range of addresses. */
  record Range(long address, long bytes) {}

  /** Where memory lies. */
  enum Kind {
    /** The driver does not know the address: it is pageable host memory, or nothing. */
    UNKNOWN,
    /** Pinned host memory. */
    HOST,
    /** Device memory. */
    DEVICE,
    /** Managed memory, which moves on demand. */
    MANAGED
  }

  /**
   * What the driver knows of an address.
   *
   * @param device the ordinal of the device that owns the memory; negative if the kind is unknown
   * @param range the allocation, or for cuMem memory the reserved range
   * @param bufferId tells allocations apart, also when one has the address of an earlier one
   * @param ipcCapable whether {@link #exportIpc} can take it
   * @param pool the memory pool that it came from, or 0
   */
  record Attributes(
      Kind kind, int device, Range range, long bufferId, boolean ipcCapable, long pool) {
    /** It may gain components. */
    @Internal
    public Attributes {}
  }

  /** Allocates memory, which holds garbage. */
  @Call(value = "cuMemAlloc", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.DEVICE_MEMORY)
  long allocate(long bytes);

  /**
   * Frees memory, after waiting for all work in its context. It may also wait for each context that
   * has peer access to that one. Undefined while another process has the memory open.
   */
  @Call(value = "cuMemFree", cuda = UNKNOWN)
  @Releases(Resource.DEVICE_MEMORY)
  void free(long address);

  /** The bytes that are free on the device, which all processes share. */
  @Call(value = "cuMemGetInfo", cuda = UNKNOWN)
  long freeBytes();

  /**
   * The allocation, mapping or pinned range that holds an address.
   *
   * @throws PlatformException {@link CudaError#NOT_FOUND} if the driver knows of none
   */
  @Call("cuMemGetAddressRange")
  Range range(long address);

  /** What the driver knows of an address. An address that it does not know is no error. */
  @Call(value = "cuPointerGetAttributes", cuda = UNKNOWN)
  Attributes attributes(long address);

  /**
   * The address at which kernels of the current context reach some memory.
   *
   * @throws PlatformException {@link CudaError#INVALID_VALUE} if they cannot
   */
  @Call("cuPointerGetAttribute")
  long devicePointer(long address);

  /** Enqueues on the default stream the setting of {@code count} 32-bit words. */
  @Call(value = "cuMemsetD32", cuda = UNKNOWN)
  void fill(long address, int value, long count);

  /**
   * Copies on the default stream. The source may be reused on return, but the bytes are sure to
   * have arrived only once that stream is idle.
   */
  @Call(value = "cuMemcpyHtoD", cuda = UNKNOWN)
  void write(long address, MemorySegment source);

  /** Copies on the default stream, and waits for it. */
  @Call(value = "cuMemcpyDtoH", cuda = UNKNOWN)
  void read(long address, MemorySegment target);

  /** Enqueues the setting of {@code count} 32-bit words. */
  @Call(value = "cuMemsetD32Async", cuda = UNKNOWN)
  void fillAsync(long address, int value, long count, long stream);

  /**
   * Copies between any two kinds of memory, on the default stream. It waits for the copy only if
   * the target is host memory.
   */
  @Call(value = "cuMemcpy", cuda = UNKNOWN)
  void copy(long to, long from, long bytes);

  /**
   * Enqueues a copy between any two kinds of memory. Pageable host memory has been read or written
   * on return. Pinned memory is in use until the stream has done the copy.
   */
  @Call(value = "cuMemcpyAsync", cuda = UNKNOWN)
  void copyAsync(long to, long from, long bytes, long stream);

  /** Enqueues a copy between the device memory of two contexts, which needs no peer access. */
  @Call(value = "cuMemcpyPeerAsync", cuda = UNKNOWN)
  void copyPeerAsync(long to, long toContext, long from, long fromContext, long bytes, long stream);

  /**
   * Enqueues a copy from a segment, which may be reused on return. A capturing stream refuses it,
   * since the graph would outlast the segment: use {@link #copyAsync} and pinned memory there.
   */
  @Call(value = "cuMemcpyHtoDAsync", cuda = UNKNOWN)
  void writeAsync(long address, MemorySegment source, long stream);

  /**
   * Copies to a segment after a stream's work, and waits for that. A capturing stream refuses it.
   */
  @Call(value = "cuMemcpyDtoHAsync", cuda = UNKNOWN)
  void read(long address, MemorySegment target, long stream);

  /** Allocates pinned host memory, which every context reaches at the same address. */
  @Call(value = "cuMemHostAlloc", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.PINNED_MEMORY)
  long allocateHost(long bytes);

  /** Undoes {@link #allocateHost}, after waiting for all work in the context. */
  @Call(value = "cuMemFreeHost", cuda = UNKNOWN)
  @Releases(Resource.PINNED_MEMORY)
  void freeHost(long address);

  /** The handle of the allocation that holds this address. */
  @Call(
      value = "cuIpcGetMemHandle",
      cuda = {OUT_OF_MEMORY, MAP_FAILED})
  IpcHandle exportIpc(long address);

  /** Opens another process's allocation, enabling peer access if need be. Opens are counted. */
  @Call(
      value = "cuIpcOpenMemHandle",
      cuda = {MAP_FAILED, INVALID_HANDLE, TOO_MANY_PEERS})
  @Acquires(Resource.IPC_MAPPING)
  long openIpc(IpcHandle handle);

  /** Undoes one {@link #openIpc}. May wait for all work in the context. */
  @Call(value = "cuIpcCloseMemHandle", cuda = UNKNOWN)
  @Releases(Resource.IPC_MAPPING)
  void closeIpc(long address);

  /** Pins mapped host memory and maps it for every context of the process. */
  @Call(
      value = "cuMemHostRegister",
      cuda = {OUT_OF_MEMORY, OPERATING_SYSTEM})
  @Acquires(value = Resource.HOST_REGISTRATION, argument = 0)
  void registerHost(long address, long bytes);

  /** The address at which the current context's device sees pinned memory. */
  @Call(value = "cuMemHostGetDevicePointer", cuda = OUT_OF_MEMORY)
  long hostOnDevice(long address);

  /** Undoes {@link #registerHost}. May wait for all work in the context. */
  @Call(value = "cuMemHostUnregister", cuda = UNKNOWN)
  @Releases(Resource.HOST_REGISTRATION)
  void unregisterHost(long address);

  /** Exports whole host pages of device memory as a dma-buf, for a network card. */
  @Call(value = "cuMemGetHandleForAddressRange", cuda = CudaError.NOT_SUPPORTED)
  @Acquires(Resource.DESCRIPTOR)
  int exportDmaBuf(long address, long bytes);
}
