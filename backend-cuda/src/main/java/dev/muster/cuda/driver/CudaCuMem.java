package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.ACCESS_BYTES;
import static dev.muster.cuda.driver.CudaAbi.ACCESS_FLAGS;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_ACCESS_FLAGS_PROT_READ;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_ALLOCATION_TYPE_PINNED;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_ALLOC_GRANULARITY_MINIMUM;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_LOCATION_TYPE_DEVICE;
import static dev.muster.cuda.driver.CudaAbi.CU_MEM_LOCATION_TYPE_HOST_NUMA;
import static dev.muster.cuda.driver.CudaAbi.LOCATION_ID;
import static dev.muster.cuda.driver.CudaAbi.PROPERTIES_BYTES;
import static dev.muster.cuda.driver.CudaAbi.PROPERTIES_HANDLE_TYPES;
import static dev.muster.cuda.driver.CudaAbi.PROPERTIES_LOCATION;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.linux.LinuxDescriptors;
import dev.muster.platform.CuMem;
import dev.muster.platform.internal.Cu;

/** Virtual memory management. */
final class CudaCuMem implements CuMem {
  private final Library<Cu> cuda;

  CudaCuMem(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long granularity(Location location) {
    try (Frame frame = Frame.open()) {
      long properties = properties(frame, location);
      return cuda.call(
          Cu.cuMemGetAllocationGranularity, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    }
  }

  @Override
  public long create(long bytes, Location location) {
    try (Frame frame = Frame.open()) {
      return cuda.call(Cu.cuMemCreate, bytes, properties(frame, location), 0);
    }
  }

  @Override
  public void release(long handle) {
    cuda.call(Cu.cuMemRelease, handle);
  }

  @Override
  public int exportDescriptor(long handle) {
    int descriptor =
        (int)
            cuda.call(
                Cu.cuMemExportToShareableHandle,
                handle,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                0);
    LinuxDescriptors.closeOnExec(descriptor);
    return descriptor;
  }

  @Override
  public long importDescriptor(int descriptor) {
    return cuda.call(
        Cu.cuMemImportFromShareableHandle, descriptor, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  }

  @Override
  public long reserve(long bytes) {
    return cuda.call(Cu.cuMemAddressReserve, bytes, 0, 0, 0);
  }

  @Override
  public void unreserve(long address, long bytes) {
    cuda.call(Cu.cuMemAddressFree, address, bytes);
  }

  @Override
  public void map(long address, long bytes, long handle) {
    cuda.call(Cu.cuMemMap, address, bytes, 0, handle, 0);
  }

  @Override
  public void unmap(long address, long bytes) {
    cuda.call(Cu.cuMemUnmap, address, bytes);
  }

  @Override
  public void allowAccess(long address, long bytes, Location user) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.cuMemSetAccess, address, bytes, readWrite(frame, user), 1);
    }
  }

  @Override
  public Access access(long address, Location user) {
    try (Frame frame = Frame.open()) {
      return accessOf(cuda.call(Cu.cuMemGetAccess, readWrite(frame, user), address));
    }
  }

  /** A {@code CUmemAccessDesc}. It starts with its location, and so serves as one too. */
  static long readWrite(Frame frame, Location user) {
    long access = frame.struct(ACCESS_BYTES);
    putLocation(frame, access, user);
    frame.putInt(access + ACCESS_FLAGS, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return access;
  }

  static Access accessOf(long flags) {
    return switch ((int) flags) {
      case CU_MEM_ACCESS_FLAGS_PROT_READWRITE -> Access.READ_WRITE;
      case CU_MEM_ACCESS_FLAGS_PROT_READ -> Access.READ;
      default -> Access.NONE;
    };
  }

  private static long properties(Frame frame, Location location) {
    long properties = frame.struct(PROPERTIES_BYTES);
    frame.putInt(properties, CU_MEM_ALLOCATION_TYPE_PINNED);
    frame.putInt(properties + PROPERTIES_HANDLE_TYPES, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    putLocation(frame, properties + PROPERTIES_LOCATION, location);
    return properties;
  }

  // Not a switch on the type, which is linked at run time.
  static void putLocation(Frame frame, long address, Location location) {
    if (location instanceof OnDevice onDevice) {
      frame.putInt(address, CU_MEM_LOCATION_TYPE_DEVICE);
      frame.putInt(address + LOCATION_ID, onDevice.device());
    } else {
      frame.putInt(address, CU_MEM_LOCATION_TYPE_HOST_NUMA);
      frame.putInt(address + LOCATION_ID, ((OnHost) location).numaNode());
    }
  }
}
