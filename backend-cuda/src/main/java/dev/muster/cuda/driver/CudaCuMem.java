package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.ACCESS_BYTES;
import static dev.muster.cuda.driver.CudaAbi.ACCESS_FLAGS;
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
      return cuda.get(
          Cu.MEM_GET_ALLOCATION_GRANULARITY, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    }
  }

  @Override
  public long create(long bytes, Location location) {
    try (Frame frame = Frame.open()) {
      return cuda.get(Cu.MEM_CREATE, bytes, properties(frame, location), 0);
    }
  }

  @Override
  public void release(long handle) {
    cuda.run(Cu.MEM_RELEASE, handle);
  }

  @Override
  public int exportDescriptor(long handle) {
    int descriptor =
        (int) cuda.get(Cu.MEM_EXPORT, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    LinuxDescriptors.closeOnExec(descriptor);
    return descriptor;
  }

  @Override
  public long importDescriptor(int descriptor) {
    return cuda.get(Cu.MEM_IMPORT, descriptor, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  }

  @Override
  public long reserve(long bytes) {
    return cuda.get(Cu.MEM_ADDRESS_RESERVE, bytes, 0, 0, 0);
  }

  @Override
  public void unreserve(long address, long bytes) {
    cuda.run(Cu.MEM_ADDRESS_FREE, address, bytes);
  }

  @Override
  public void map(long address, long bytes, long handle) {
    cuda.run(Cu.MEM_MAP, address, bytes, 0, handle, 0);
  }

  @Override
  public void unmap(long address, long bytes) {
    cuda.run(Cu.MEM_UNMAP, address, bytes);
  }

  @Override
  public void allowAccess(long address, long bytes, Location user) {
    try (Frame frame = Frame.open()) {
      long access = frame.struct(ACCESS_BYTES);
      putLocation(frame, access, user);
      frame.putInt(access + ACCESS_FLAGS, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
      cuda.call(Cu.MEM_SET_ACCESS, frame.withAll(address, bytes, access, 1));
    }
  }

  private static long properties(Frame frame, Location location) {
    long properties = frame.struct(PROPERTIES_BYTES);
    frame.putInt(properties, CU_MEM_ALLOCATION_TYPE_PINNED);
    frame.putInt(properties + PROPERTIES_HANDLE_TYPES, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    putLocation(frame, properties + PROPERTIES_LOCATION, location);
    return properties;
  }

  // Not a switch on the type, which is linked at run time.
  private static void putLocation(Frame frame, long address, Location location) {
    if (location instanceof OnDevice onDevice) {
      frame.putInt(address, CU_MEM_LOCATION_TYPE_DEVICE);
      frame.putInt(address + LOCATION_ID, onDevice.device());
    } else {
      frame.putInt(address, CU_MEM_LOCATION_TYPE_HOST_NUMA);
      frame.putInt(address + LOCATION_ID, ((OnHost) location).numaNode());
    }
  }
}
