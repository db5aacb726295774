package dev.muster.cli.doctor.survey;

import dev.muster.platform.CudaError;
import dev.muster.platform.Driver;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;

/**
 * The CUDA driver.
 *
 * @param path the file that was loaded, if one was
 * @param version its version, or 0
 * @param missingSymbols of those that Muster or NCCL would use, the ones that it lacks
 * @param devices how many devices it shows
 * @param error why it does not load or start
 */
public record DriverSurvey(
    Optional<String> path,
    int version,
    List<String> missingSymbols,
    int devices,
    Optional<PlatformException> error) {
  private static final List<String> SYMBOLS =
      List.of(
          "cuGetErrorString",
          "cuGetErrorName",
          "cuDeviceGet",
          "cuDeviceGetAttribute",
          "cuMemGetAddressRange",
          "cuCtxCreate",
          "cuCtxGetDevice",
          "cuCtxDestroy",
          "cuCtxGetCurrent",
          "cuCtxSetCurrent",
          "cuLaunchKernel",
          "cuPointerGetAttribute",
          "cuMemAddressReserve",
          "cuMemAddressFree",
          "cuMemCreate",
          "cuMemGetAllocationGranularity",
          "cuMemExportToShareableHandle",
          "cuMemImportFromShareableHandle",
          "cuMemMap",
          "cuMemRelease",
          "cuMemSetAccess",
          "cuMemUnmap",
          "cuMemGetAllocationPropertiesFromHandle",
          "cuMemRetainAllocationHandle",
          "cuMemGetHandleForAddressRange",
          "cuLaunchKernelEx",
          "cuMulticastAddDevice",
          "cuMulticastBindMem",
          "cuMulticastBindAddr",
          "cuMulticastCreate",
          "cuMulticastGetGranularity",
          "cuMulticastUnbind",
          "cuStreamBatchMemOp");

  static DriverSurvey of(Driver driver) {
    Optional<String> path = Optional.empty();
    int version = 0;
    List<String> missing = List.of();
    try {
      path = Optional.of(driver.load());
      version = driver.version();
      missing = SYMBOLS.stream().filter(symbol -> !driver.has(symbol)).toList();
      driver.init(0);
      return new DriverSurvey(path, version, missing, driver.deviceCount(), Optional.empty());
    } catch (PlatformException e) {
      return new DriverSurvey(path, version, missing, 0, Optional.of(e));
    }
  }

  /** Whether it failed with this error. */
  public boolean failedWith(CudaError code) {
    return error.filter(e -> e.is(code)).isPresent();
  }
}
