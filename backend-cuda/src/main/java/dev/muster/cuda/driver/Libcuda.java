package dev.muster.cuda.driver;

import dev.muster.cuda.ffi.Library;
import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Events;
import dev.muster.platform.Kernels;
import dev.muster.platform.MemoryPools;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;

/** The parts of the platform that one libcuda serves. */
public record Libcuda(
    Driver driver,
    DeviceMemory deviceMemory,
    CuMem cuMem,
    Streams streams,
    Events events,
    MemoryPools pools,
    Kernels kernels) {

  /** Binds to a library, without loading it yet. */
  public static Libcuda from(Library.Origin origin) {
    Library<Cu> cuda =
        new Library<>(
            origin, Cu.values().length, CudaError.SHARED_OBJECT_INIT_FAILED, CudaError.NOT_FOUND);
    return new Libcuda(
        new RealDriver(cuda),
        new CudaDeviceMemory(cuda),
        new CudaCuMem(cuda),
        new CudaStreams(cuda),
        new CudaEvents(cuda),
        new CudaPools(cuda),
        new CudaKernels(cuda));
  }
}
