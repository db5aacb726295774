package dev.muster.standin.calls;

import dev.muster.platform.CuMem;
import dev.muster.platform.MemoryPools;
import dev.muster.standin.client.Pointer;

/** Memory that is allocated and freed in stream order. */
final class PoolCalls extends Calls {
  static final int PROPERTIES_LOCATION = 8;
  private static final int RELEASE_THRESHOLD = 4;

  PoolCalls(Caller caller) {
    super(caller);
  }

  @Also({"cuDeviceGetMemPool", "cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool"})
  public void cuDeviceGetDefaultMemPool(LongOut pool, int device) {
    pool.set(pools().defaultPool(device));
  }

  @Also("cudaMemPoolCreate")
  public void cuMemPoolCreate(LongOut pool, Pointer properties) {
    pool.set(pools().create(device(CuMemCalls.location(properties.plus(PROPERTIES_LOCATION)))));
  }

  @Also("cudaMemPoolDestroy")
  public void cuMemPoolDestroy(long pool) {
    pools().destroy(pool);
  }

  /** The simulator's pools keep nothing back, so these policies change nothing. */
  @Also("cudaMemPoolSetAttribute")
  public void cuMemPoolSetAttribute(long pool, int attribute, Pointer value) {
    if (attribute < 1 || attribute > RELEASE_THRESHOLD) {
      throw unsupported("for attribute " + attribute);
    }
  }

  @Also("cudaMemPoolTrimTo")
  public void cuMemPoolTrimTo(long pool, long bytes) {}

  @Also("cudaMemPoolSetAccess")
  public void cuMemPoolSetAccess(long pool, Pointer accesses, long count) {
    for (CuMem.Location user : caller.group(CuMemCalls.class).users(accesses, count)) {
      pools().allowAccess(pool, device(user));
    }
  }

  @Also("cudaMemPoolGetAccess")
  public void cuMemPoolGetAccess(IntOut flags, long pool, Pointer user) {
    flags.set(CuMemCalls.flagsOf(pools().access(pool, device(CuMemCalls.location(user)))));
  }

  @Also("cudaMallocAsync")
  public void cuMemAllocAsync(LongOut address, long bytes, long stream) {
    address.set(pools().allocate(bytes, stream(stream)));
  }

  @Also("cudaMallocFromPoolAsync")
  public void cuMemAllocFromPoolAsync(LongOut address, long bytes, long pool, long stream) {
    address.set(pools().allocate(bytes, pool, stream(stream)));
  }

  @Also("cudaFreeAsync")
  public void cuMemFreeAsync(long address, long stream) {
    pools().free(address, stream(stream));
  }

  private int device(CuMem.Location location) {
    if (location instanceof CuMem.OnDevice(int device)) {
      return device;
    }
    throw unsupported("for the host");
  }

  private MemoryPools pools() {
    return platform().pools();
  }
}
