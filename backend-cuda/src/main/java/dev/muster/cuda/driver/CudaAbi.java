package dev.muster.cuda.driver;

import dev.muster.cuda.ffi.InC;

/** The driver's constants and struct layouts. */
final class CudaAbi {
  static final int CU_STREAM_DEFAULT = 0;
  static final int CU_STREAM_NON_BLOCKING = 1;
  static final int CU_STREAM_CAPTURE_MODE_GLOBAL = 0;
  static final int CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1;
  static final int CU_STREAM_CAPTURE_MODE_RELAXED = 2;
  static final int CU_STREAM_CAPTURE_STATUS_NONE = 0;
  static final int CU_STREAM_CAPTURE_STATUS_ACTIVE = 1;
  static final int CU_EVENT_DEFAULT = 0;
  static final int CU_EVENT_DISABLE_TIMING = 2;
  static final int CU_EVENT_RECORD_EXTERNAL = 1;
  static final int CU_EVENT_WAIT_EXTERNAL = 1;
  static final int CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1;
  static final int CU_GRAPH_USER_OBJECT_MOVE = 1;
  static final int CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
  static final int CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
  static final int CU_POINTER_ATTRIBUTE_DEVICE_POINTER = 3;
  static final int CU_POINTER_ATTRIBUTE_BUFFER_ID = 7;
  static final int CU_POINTER_ATTRIBUTE_IS_MANAGED = 8;
  static final int CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9;
  static final int CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE = 10;
  static final int CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11;
  static final int CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12;
  static final int CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17;
  static final int CU_MEMORYTYPE_HOST = 1;
  static final int CU_MEMORYTYPE_DEVICE = 2;
  static final int CU_MEMHOSTALLOC_PORTABLE = 1;
  static final int CU_MEMHOSTALLOC_DEVICEMAP = 2;
  static final int CU_MEM_ACCESS_FLAGS_PROT_READ = 1;
  static final int CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1;
  static final int CU_MEMHOSTREGISTER_PORTABLE = 1;
  static final int CU_MEMHOSTREGISTER_DEVICEMAP = 2;
  static final int CU_MEM_ALLOCATION_TYPE_PINNED = 1;
  static final int CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1;
  static final int CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1;
  static final int CU_MEM_LOCATION_TYPE_DEVICE = 1;
  static final int CU_MEM_LOCATION_TYPE_HOST_NUMA = 3;
  static final int CU_MEM_ALLOC_GRANULARITY_MINIMUM = 0;
  static final int CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3;

  static final int CU_STREAM_MEM_OP_WAIT_VALUE_64 = 4;
  static final int CU_STREAM_WAIT_VALUE_GEQ = 0;
  static final int CU_STREAM_WAIT_VALUE_AND = 2;

  @InC("sizeof(CUuuid)")
  static final int UUID_BYTES = 16;

  @InC("offsetof(CUmemLocation, id)")
  static final int LOCATION_ID = 4;

  @InC("sizeof(CUmemAllocationProp)")
  static final int PROPERTIES_BYTES = 32;

  @InC("offsetof(CUmemAllocationProp, requestedHandleTypes)")
  static final int PROPERTIES_HANDLE_TYPES = 4;

  @InC("offsetof(CUmemAllocationProp, location)")
  static final int PROPERTIES_LOCATION = 8;

  @InC("sizeof(CUmemPoolProps)")
  static final int POOL_PROPERTIES_BYTES = 88;

  @InC("offsetof(CUmemPoolProps, location)")
  static final int POOL_PROPERTIES_LOCATION = 8;

  @InC("sizeof(CUmemAccessDesc)")
  static final int ACCESS_BYTES = 12;

  @InC("offsetof(CUmemAccessDesc, flags)")
  static final int ACCESS_FLAGS = 8;

  @InC("sizeof(CUstreamBatchMemOpParams)")
  static final int OPERATION_BYTES = 48;

  @InC("offsetof(CUstreamBatchMemOpParams, waitValue.address)")
  static final int OPERATION_ADDRESS = 8;

  @InC("offsetof(CUstreamBatchMemOpParams, waitValue.value64)")
  static final int OPERATION_VALUE = 16;

  @InC("offsetof(CUstreamBatchMemOpParams, waitValue.flags)")
  static final int OPERATION_FLAGS = 24;

  private CudaAbi() {}
}
