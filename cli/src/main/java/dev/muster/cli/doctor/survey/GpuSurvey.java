package dev.muster.cli.doctor.survey;

import dev.muster.platform.CuMem;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.Gpu;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * One CUDA device.
 *
 * @param gpu what the driver says of it, with every attribute that it knows; lost if it says
 *     nothing
 * @param freeBytes its free memory
 * @param error why it cannot be used
 * @param cuMemHostError why cuMem host memory does not work, on a driver that has it
 */
public record GpuSurvey(
    Gpu gpu,
    long freeBytes,
    Optional<PlatformException> error,
    Optional<PlatformException> cuMemHostError) {
  private static final int FIRST_WITH_CUMEM_HOST = 12020;

  private static final List<Integer> ATTRIBUTES =
      List.of(
          DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
          DeviceAttribute.HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
          DeviceAttribute.GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED,
          DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED,
          DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS,
          DeviceAttribute.DMA_BUF_SUPPORTED,
          DeviceAttribute.HANDLE_TYPE_FABRIC_SUPPORTED,
          DeviceAttribute.MULTICAST_SUPPORTED,
          DeviceAttribute.HOST_NUMA_ID);

  static GpuSurvey of(Platform platform, Contexts contexts, int version, int ordinal) {
    Gpu known = Gpu.numbered(ordinal).withLost(true);
    try {
      Gpu gpu = describe(platform.driver(), ordinal);
      known = gpu;
      long free = contexts.in(ordinal, platform.deviceMemory()::freeBytes);
      return version < FIRST_WITH_CUMEM_HOST
          ? new GpuSurvey(gpu, free, Optional.empty(), Optional.empty())
          : contexts.in(ordinal, () -> tryCuMemHost(platform, gpu, free));
    } catch (PlatformException e) {
      return new GpuSurvey(known, 0, Optional.of(e), Optional.empty());
    }
  }

  private static Gpu describe(Driver driver, int ordinal) {
    int mode = driver.attribute(DeviceAttribute.COMPUTE_MODE, ordinal);
    String name = driver.name(ordinal);
    Gpu gpu =
        Gpu.numbered(ordinal)
            .withName(name)
            .withMig(name.contains("MIG"))
            .withUuid(driver.uuid(ordinal))
            .withBusId(driver.busId(ordinal))
            .withMemoryBytes(driver.totalMemory(ordinal))
            .withMultiprocessors(driver.attribute(DeviceAttribute.MULTIPROCESSOR_COUNT, ordinal))
            .withComputeCapability(
                driver.attribute(DeviceAttribute.COMPUTE_CAPABILITY_MAJOR, ordinal),
                driver.attribute(DeviceAttribute.COMPUTE_CAPABILITY_MINOR, ordinal))
            .withComputeMode(
                Arrays.stream(Gpu.ComputeMode.values())
                    .filter(known -> known.code() == mode)
                    .findFirst()
                    .orElse(Gpu.ComputeMode.EXCLUSIVE_PROCESS));
    for (int attribute : ATTRIBUTES) {
      Optional<Integer> answer = Attempt.value(() -> driver.attribute(attribute, ordinal));
      gpu = answer.isPresent() ? gpu.withAttribute(attribute, answer.get()) : gpu;
    }
    return gpu;
  }

  /** Creates, exports and imports the least allocation, whatever the settings say. */
  private static GpuSurvey tryCuMemHost(Platform platform, Gpu gpu, long free) {
    CuMem cuMem = platform.cuMem();
    CuMem.Location node =
        new CuMem.OnHost(
            Math.max(0, gpu.attributes().getOrDefault(DeviceAttribute.HOST_NUMA_ID, 0)));
    long handle;
    try {
      handle = cuMem.create(cuMem.granularity(node), node);
    } catch (PlatformException e) {
      return new GpuSurvey(
          gpu.withCuMemHost(Gpu.CuMemHost.CREATE_REFUSED), free, Optional.empty(), Optional.of(e));
    }
    Optional<PlatformException> error =
        Attempt.error(
            () -> {
              int descriptor = cuMem.exportDescriptor(handle);
              try {
                cuMem.release(cuMem.importDescriptor(descriptor));
              } finally {
                platform.descriptors().close(descriptor);
              }
            });
    cuMem.release(handle);
    return new GpuSurvey(
        error.isEmpty() ? gpu : gpu.withCuMemHost(Gpu.CuMemHost.IMPORT_REFUSED),
        free,
        Optional.empty(),
        error);
  }
}
