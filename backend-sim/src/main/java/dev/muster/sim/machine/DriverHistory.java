package dev.muster.sim.machine;

import dev.muster.platform.DeviceAttribute;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.TreeMap;

/** What came with which CUDA version. */
final class DriverHistory {
  /** The first Linux driver of each CUDA version, from NVIDIA's release notes. */
  private static final NavigableMap<Integer, String> RELEASES =
      new TreeMap<>(
          Map.ofEntries(
              Map.entry(0, "450.51.05"),
              Map.entry(11010, "455.23.05"),
              Map.entry(11020, "460.27.03"),
              Map.entry(11030, "465.19.01"),
              Map.entry(11040, "470.42.01"),
              Map.entry(11050, "495.29.05"),
              Map.entry(11060, "510.39.01"),
              Map.entry(11070, "515.43.04"),
              Map.entry(11080, "520.61.05"),
              Map.entry(12000, "525.60.13"),
              Map.entry(12010, "530.30.02"),
              Map.entry(12020, "535.54.03"),
              Map.entry(12030, "545.23.06"),
              Map.entry(12040, "550.54.14"),
              Map.entry(12050, "555.42.02"),
              Map.entry(12060, "560.28.03"),
              Map.entry(12070, "565.57.01"),
              Map.entry(12080, "570.26"),
              Map.entry(12090, "575.51.03"),
              Map.entry(13000, "580.65.06")));

  private DriverHistory() {}

  static String release(int version) {
    return Objects.requireNonNull(RELEASES.floorEntry(Math.max(0, version))).getValue();
  }

  /** The newest CUDA version that a release's branch, such as 550, supports. */
  static int version(String release) {
    return RELEASES.entrySet().stream()
        .filter(entry -> entry.getValue().substring(0, 3).compareTo(release) <= 0)
        .mapToInt(Map.Entry::getKey)
        .reduce(11000, Math::max);
  }

  static int symbolSince(String symbol) {
    if (symbol.startsWith("cuMulticast")) {
      return 12010;
    }
    return switch (symbol) {
      case "cuMemAddressReserve",
          "cuMemAddressFree",
          "cuMemCreate",
          "cuMemGetAllocationGranularity",
          "cuMemExportToShareableHandle",
          "cuMemImportFromShareableHandle",
          "cuMemMap",
          "cuMemRelease",
          "cuMemSetAccess",
          "cuMemUnmap",
          "cuMemGetAllocationPropertiesFromHandle" ->
          10020;
      case "cuMemRetainAllocationHandle" -> 11000;
      case "cuGetProcAddress" -> 11030;
      case "cuMemGetHandleForAddressRange" -> 11070;
      case "cuLaunchKernelEx" -> 11080;
      default -> 0;
    };
  }

  /** What a driver of this version answers for a GPU, or nothing if it knows no such attribute. */
  static OptionalInt attribute(int attribute, Gpu gpu, int version, boolean nvSwitch) {
    boolean hopper = gpu.computeMajor() >= 9;
    return switch (attribute) {
      case DeviceAttribute.MULTIPROCESSOR_COUNT -> OptionalInt.of(gpu.multiprocessors());
      case DeviceAttribute.COMPUTE_MODE -> OptionalInt.of(gpu.computeMode().code());
      case DeviceAttribute.COMPUTE_CAPABILITY_MAJOR -> OptionalInt.of(gpu.computeMajor());
      case DeviceAttribute.COMPUTE_CAPABILITY_MINOR -> OptionalInt.of(gpu.computeMinor());
      case DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
          DeviceAttribute.HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED ->
          since(10020, version, 1);
      case DeviceAttribute.GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED -> since(11000, version, 1);
      case DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED -> since(11030, version, 1);
      case DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS, DeviceAttribute.DMA_BUF_SUPPORTED ->
          since(11070, version, 1);
      case DeviceAttribute.HANDLE_TYPE_FABRIC_SUPPORTED -> since(12030, version, 0);
      case DeviceAttribute.MULTICAST_SUPPORTED ->
          since(12010, version, hopper && nvSwitch && !gpu.mig() ? 1 : 0);
      case DeviceAttribute.HOST_NUMA_ID -> since(12020, version, gpu.numaNode());
      default -> UsualAttributes.of(attribute, gpu);
    };
  }

  private static OptionalInt since(int first, int version, int value) {
    return version >= first ? OptionalInt.of(value) : OptionalInt.empty();
  }
}
