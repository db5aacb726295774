package dev.muster.platform;

import static dev.muster.platform.CudaError.INVALID_HANDLE;
import static dev.muster.platform.CudaError.MAP_FAILED;
import static dev.muster.platform.CudaError.OPERATING_SYSTEM;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.TOO_MANY_PEERS;
import static dev.muster.platform.CudaError.UNKNOWN;

import java.lang.foreign.MemorySegment;

/** Device memory, its IPC handles, and pinned host memory. Every call uses the current context. */
public interface DeviceMemory {
  /** A range of addresses. */
  record Range(long address, long bytes) {}

  /** Allocates memory, which holds garbage. */
  @Call(value = "cuMemAlloc", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.DEVICE_MEMORY)
  long allocate(long bytes);

  /**
   * Frees memory, after waiting for all work in the context. Undefined while a peer has it open.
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
}
