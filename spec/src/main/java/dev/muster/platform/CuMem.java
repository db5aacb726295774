package dev.muster.platform;

import static dev.muster.platform.CudaError.INVALID_DEVICE;
import static dev.muster.platform.CudaError.NOT_PERMITTED;
import static dev.muster.platform.CudaError.OPERATING_SYSTEM;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;

/**
 * The driver's virtual memory management. An allocation lives while any process has a handle, a
 * descriptor or a mapping of it.
 */
public interface CuMem {
  /** Where memory lies, or who may reach it. */
  sealed interface Location {}

  /** A device, by ordinal. */
  record OnDevice(int device) implements Location {}

  /** A NUMA node of the host. */
  record OnHost(int numaNode) implements Location {}

  /** What may be done with some memory. */
  enum Access {
    /** Nothing. */
    NONE,
    /** It may be read. */
    READ,
    /** It may be read and written. */
    READ_WRITE
  }

  /** The least size of an allocation there; every size is a multiple of it. */
  @Call(value = "cuMemGetAllocationGranularity", cuda = UNKNOWN)
  long granularity(Location location);

  /** Creates pinned memory that can be exported as a descriptor, and returns its handle. */
  @Call(
      value = "cuMemCreate",
      cuda = {OUT_OF_MEMORY, NOT_PERMITTED})
  @Acquires(Resource.CUMEM_HANDLE)
  long create(long bytes, Location location);

  /** Drops a handle. */
  @Call(value = "cuMemRelease", cuda = UNKNOWN)
  @Releases(Resource.CUMEM_HANDLE)
  void release(long handle);

  /** A new descriptor, closed on exec, for the allocation. An imported handle is refused. */
  @Call(
      value = "cuMemExportToShareableHandle",
      cuda = {OPERATING_SYSTEM, NOT_PERMITTED})
  @Acquires(Resource.DESCRIPTOR)
  int exportDescriptor(long handle);

  /** A handle for the allocation behind a descriptor, which stays open. */
  @Call(
      value = "cuMemImportFromShareableHandle",
      cuda = {OPERATING_SYSTEM, NOT_PERMITTED})
  @Acquires(Resource.CUMEM_HANDLE)
  long importDescriptor(int descriptor);

  /** Reserves addresses, aligned to the granularity. */
  @Call(value = "cuMemAddressReserve", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.ADDRESS_RANGE)
  long reserve(long bytes);

  /** Gives back a whole reserved range. */
  @Call(value = "cuMemAddressFree", cuda = UNKNOWN)
  @Releases(Resource.ADDRESS_RANGE)
  void unreserve(long address, long bytes);

  /** Maps a whole allocation. Nothing can reach it before {@link #allowAccess}. */
  @Call(value = "cuMemMap", cuda = OUT_OF_MEMORY)
  @Acquires(value = Resource.CUMEM_MAPPING, argument = 0)
  void map(long address, long bytes, long handle);

  /** Undoes {@link #map}, without waiting for work that uses the mapping. */
  @Call(value = "cuMemUnmap", cuda = UNKNOWN)
  @Releases(Resource.CUMEM_MAPPING)
  void unmap(long address, long bytes);

  /** Lets {@code user} read and write through a mapping. */
  @Call(
      value = "cuMemSetAccess",
      cuda = {OUT_OF_MEMORY, INVALID_DEVICE})
  void allowAccess(long address, long bytes, Location user);

  /** What {@code user} may do through the mapping that holds an address. */
  @Call(value = "cuMemGetAccess", cuda = UNKNOWN)
  Access access(long address, Location user);
}
