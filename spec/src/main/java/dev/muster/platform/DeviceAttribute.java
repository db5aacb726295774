package dev.muster.platform;

/** Numbers for {@link Driver#attribute}, named as in the driver's header. */
public final class DeviceAttribute {
  /** The number of streaming multiprocessors. */
  public static final int MULTIPROCESSOR_COUNT = 16;

  /** 0 for default, 2 for prohibited, 3 for exclusive to one process. */
  public static final int COMPUTE_MODE = 20;

  /** The major compute capability. */
  public static final int COMPUTE_CAPABILITY_MAJOR = 75;

  /** The minor compute capability. */
  public static final int COMPUTE_CAPABILITY_MINOR = 76;

  /** Whether {@link CuMem} works. */
  public static final int VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102;

  /** Whether a cuMem allocation can be exported as a descriptor. */
  public static final int HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED = 103;

  /** Whether a network card can reach cuMem memory. */
  public static final int GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED = 110;

  /** Whether a network card can reach device memory. */
  public static final int GPU_DIRECT_RDMA_SUPPORTED = 116;

  /** Whether {@link Streams#waitUntilNonZero} works. */
  public static final int CAN_USE_64_BIT_STREAM_MEM_OPS = 122;

  /** Whether memory can be exported as a dma-buf. */
  public static final int DMA_BUF_SUPPORTED = 124;

  /** Whether memory can be shared across hosts by a fabric handle. */
  public static final int HANDLE_TYPE_FABRIC_SUPPORTED = 128;

  /** Whether the device takes part in multicast. */
  public static final int MULTICAST_SUPPORTED = 132;

  /** The NUMA node nearest to the device, or -1. */
  public static final int HOST_NUMA_ID = 134;

  private DeviceAttribute() {}
}
