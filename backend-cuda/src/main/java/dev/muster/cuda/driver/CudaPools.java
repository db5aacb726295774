package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_MEM_ALLOCATION_TYPE_PINNED;
import static dev.muster.cuda.driver.CudaAbi.POOL_PROPERTIES_BYTES;
import static dev.muster.cuda.driver.CudaAbi.POOL_PROPERTIES_LOCATION;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.CuMem;
import dev.muster.platform.MemoryPools;
import dev.muster.platform.internal.Cu;

/** Memory pools. */
final class CudaPools implements MemoryPools {
  private final Library<Cu> cuda;

  CudaPools(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long defaultPool(int device) {
    return cuda.call(Cu.cuDeviceGetDefaultMemPool, device);
  }

  @Override
  public long create(int device) {
    try (Frame frame = Frame.open()) {
      long properties = frame.struct(POOL_PROPERTIES_BYTES);
      frame.putInt(properties, CU_MEM_ALLOCATION_TYPE_PINNED);
      CudaCuMem.putLocation(
          frame, properties + POOL_PROPERTIES_LOCATION, new CuMem.OnDevice(device));
      return cuda.call(Cu.cuMemPoolCreate, properties);
    }
  }

  @Override
  public void destroy(long pool) {
    cuda.call(Cu.cuMemPoolDestroy, pool);
  }

  @Override
  public long allocate(long bytes, long stream) {
    return cuda.call(Cu.cuMemAllocAsync, bytes, stream);
  }

  @Override
  public long allocate(long bytes, long pool, long stream) {
    return cuda.call(Cu.cuMemAllocFromPoolAsync, bytes, pool, stream);
  }

  @Override
  public void free(long address, long stream) {
    cuda.call(Cu.cuMemFreeAsync, address, stream);
  }

  @Override
  public void allowAccess(long pool, int device) {
    try (Frame frame = Frame.open()) {
      cuda.call(
          Cu.cuMemPoolSetAccess, pool, CudaCuMem.readWrite(frame, new CuMem.OnDevice(device)), 1);
    }
  }

  @Override
  public CuMem.Access access(long pool, int device) {
    try (Frame frame = Frame.open()) {
      long user = CudaCuMem.readWrite(frame, new CuMem.OnDevice(device));
      return CudaCuMem.accessOf(cuda.call(Cu.cuMemPoolGetAccess, pool, user));
    }
  }
}
