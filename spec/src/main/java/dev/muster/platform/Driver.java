package dev.muster.platform;

import static dev.muster.platform.CudaError.DEVICE_UNAVAILABLE;
import static dev.muster.platform.CudaError.NO_DEVICE;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.PEER_ACCESS_UNSUPPORTED;
import static dev.muster.platform.CudaError.SHARED_OBJECT_INIT_FAILED;
import static dev.muster.platform.CudaError.SYSTEM_DRIVER_MISMATCH;
import static dev.muster.platform.CudaError.TOO_MANY_PEERS;
import static dev.muster.platform.CudaError.UNKNOWN;

import java.util.UUID;

/**
 * The CUDA driver: loading, devices, contexts and peer access. A device is its ordinal.
 *
 * <p>The current context belongs to an operating-system thread, so a virtual thread must not block
 * between setting it and using it. Any driver call loads the library if need be and fails as {@link
 * #load} does; a call whose symbol the driver lacks fails with {@link CudaError#NOT_FOUND}.
 */
public interface Driver {
  /**
   * Loads libcuda, once.
   *
   * @return the path of the file that was loaded
   * @throws PlatformException {@link CudaError#SHARED_OBJECT_INIT_FAILED}, with the loader's words
   */
  @Call(value = "dlopen", cuda = SHARED_OBJECT_INIT_FAILED)
  String load();

  /** Whether the driver has this function, named without a version suffix. */
  @Call("dlsym")
  boolean has(String symbol);

  /** Starts the driver. {@code flags} must be 0. */
  @Call(
      value = "cuInit",
      cuda = {NO_DEVICE, SYSTEM_DRIVER_MISMATCH, UNKNOWN})
  void init(int flags);

  /** 1000 times the major CUDA version plus 10 times the minor. Needs no {@link #init}. */
  @Call("cuDriverGetVersion")
  int version();

  /** The number of devices that this process sees. */
  @Call(value = "cuDeviceGetCount", cuda = UNKNOWN)
  int deviceCount();

  /** The device with this ordinal. */
  @Call(value = "cuDeviceGet", cuda = UNKNOWN)
  int device(int ordinal);

  /** The product name. */
  @Call(value = "cuDeviceGetName", cuda = UNKNOWN)
  String name(int device);

  /** The UUID of the GPU, or of the MIG instance where the device is one. */
  @Call(value = "cuDeviceGetUuid", cuda = UNKNOWN)
  UUID uuid(int device);

  /** The PCI address, such as {@code 0000:07:00.0}. */
  @Call(value = "cuDeviceGetPCIBusId", cuda = UNKNOWN)
  String busId(int device);

  /** The device's memory in bytes. */
  @Call(value = "cuDeviceTotalMem", cuda = UNKNOWN)
  long totalMemory(int device);

  /** One of {@link DeviceAttribute}, or any other number in the driver's header. */
  @Call(value = "cuDeviceGetAttribute", cuda = UNKNOWN)
  int attribute(int attribute, int device);

  /** Takes a reference to the device's primary context, creating it if need be, and returns it. */
  @Call(
      value = "cuDevicePrimaryCtxRetain",
      cuda = {OUT_OF_MEMORY, DEVICE_UNAVAILABLE})
  @Acquires(value = Resource.CONTEXT, argument = 0)
  long retainPrimaryContext(int device);

  /** Drops a reference. The last one destroys the context and all that it owns. */
  @Call(value = "cuDevicePrimaryCtxRelease", cuda = UNKNOWN)
  @Releases(Resource.CONTEXT)
  void releasePrimaryContext(int device);

  /** The calling thread's context, or 0. */
  @Call("cuCtxGetCurrent")
  long currentContext();

  /** Makes a context, or with 0 none, the calling thread's. */
  @Call(value = "cuCtxSetCurrent", cuda = UNKNOWN)
  void setCurrentContext(long context);

  /** The device of the current context. */
  @Call(value = "cuCtxGetDevice", cuda = UNKNOWN)
  int currentDevice();

  /** Whether the driver claims that {@code device} can reach {@code peer}'s memory. */
  @Call(value = "cuDeviceCanAccessPeer", cuda = UNKNOWN)
  boolean canAccessPeer(int device, int peer);

  /** Lets the current context reach memory from {@link DeviceMemory#allocate} in another. */
  @Call(
      value = "cuCtxEnablePeerAccess",
      cuda = {TOO_MANY_PEERS, PEER_ACCESS_UNSUPPORTED})
  @Acquires(value = Resource.PEER_ACCESS, argument = 0)
  void enablePeerAccess(long peerContext);

  /** Undoes {@link #enablePeerAccess}. */
  @Call(value = "cuCtxDisablePeerAccess", cuda = UNKNOWN)
  @Releases(Resource.PEER_ACCESS)
  void disablePeerAccess(long peerContext);
}
