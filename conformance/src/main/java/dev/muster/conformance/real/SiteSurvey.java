package dev.muster.conformance.real;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.conformance.lab.Device;
import dev.muster.conformance.lab.Equipment;
import dev.muster.core.DriverReport;
import dev.muster.platform.Driver;
import dev.muster.platform.Nvml;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Asks a real platform what it is. */
final class SiteSurvey {
  private SiteSurvey() {}

  /** Throws a {@link MusterException} that says why, if GPUs are wanted and cannot be had. */
  static Equipment of(Platform platform, boolean onGpus) {
    String system =
        Stream.of("os.name", "os.version", "os.arch")
            .map(System::getProperty)
            .collect(Collectors.joining(" "));
    if (!onGpus) {
      return new Equipment("host", system, "", List.of(), false);
    }
    Driver driver = platform.driver();
    try {
      driver.init(0);
      List<Device> gpus =
          IntStream.range(0, driver.deviceCount())
              .mapToObj(n -> new Device(n, driver.name(n), driver.uuid(n), driver.busId(n)))
              .toList();
      Optional<String> release = release(platform.nvml());
      String cuda = "CUDA " + driver.version() / 1000 + "." + driver.version() % 1000 / 10;
      return new Equipment(
          "cuda",
          system,
          release.map(name -> name + " (" + cuda + ")").orElse(cuda),
          gpus,
          release.isPresent());
    } catch (PlatformException e) {
      // Muster knows the remedy for a driver that does not start.
      var _ = DriverReport.of(platform, Options.defaults(), 0);
      throw new MusterException(
          Result.UNHANDLED_CUDA_ERROR,
          "listing the GPUs",
          String.valueOf(e.getMessage()),
          "Run `muster doctor`.");
    }
  }

  private static Optional<String> release(Nvml nvml) {
    try {
      nvml.init();
      try {
        return Optional.of(nvml.driverVersion());
      } finally {
        nvml.shutdown();
      }
    } catch (PlatformException noNvml) {
      return Optional.empty();
    }
  }
}
