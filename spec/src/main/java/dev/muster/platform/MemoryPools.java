package dev.muster.platform;

import static dev.muster.platform.CudaError.INVALID_DEVICE;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;

/**
 * Device memory that is allocated and freed in stream order. Peer access does not cover it: another
 * device reaches it only after {@link #allowAccess}. It has no IPC handle.
 */
public interface MemoryPools {
  /** The pool from which {@link #allocate(long, long)} takes a device's memory. */
  @Call(value = "cuDeviceGetDefaultMemPool", cuda = UNKNOWN)
  long defaultPool(int device);

  /** Creates a pool of a device's memory. */
  @Call(value = "cuMemPoolCreate", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.MEMORY_POOL)
  long create(int device);

  /** Destroys a pool that was created. Its allocations last until they are freed. */
  @Call(value = "cuMemPoolDestroy", cuda = UNKNOWN)
  @Releases(Resource.MEMORY_POOL)
  void destroy(long pool);

  /** Allocates memory that only work ordered after this point of the stream may use. */
  @Call(value = "cuMemAllocAsync", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.DEVICE_MEMORY)
  long allocate(long bytes, long stream);

  /** As {@link #allocate(long, long)}, from a pool of the caller's choice. */
  @Call(value = "cuMemAllocFromPoolAsync", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.DEVICE_MEMORY)
  long allocate(long bytes, long pool, long stream);

  /** Frees memory when the stream gets here. Every use of it must be ordered before that. */
  @Call(value = "cuMemFreeAsync", cuda = UNKNOWN)
  @Releases(Resource.DEVICE_MEMORY)
  void free(long address, long stream);

  /** Lets a device read and write all of a pool's memory, present and future. */
  @Call(
      value = "cuMemPoolSetAccess",
      cuda = {OUT_OF_MEMORY, INVALID_DEVICE})
  void allowAccess(long pool, int device);

  /** What a device may do with a pool's memory. */
  @Call(value = "cuMemPoolGetAccess", cuda = UNKNOWN)
  CuMem.Access access(long pool, int device);
}
