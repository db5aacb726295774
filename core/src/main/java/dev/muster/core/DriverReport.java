package dev.muster.core;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.core.device.CuMemChoice;
import dev.muster.core.device.DriverStart;
import dev.muster.core.device.Gpus;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.OptionalInt;

/**
 * What a rank on one device would find and decide.
 *
 * @param path the library that was loaded
 * @param version 1000 times the major CUDA version plus 10 times the minor
 * @param launchBlocking whether {@code CUDA_LAUNCH_BLOCKING} is on
 * @param cuMemSupported whether the driver and the device support cuMem
 * @param cuMem whether device memory is shared between processes by cuMem
 * @param cuMemReason why, or why not
 * @param cuMemHost whether host memory is
 * @param cuMemHostReason why, or why not
 * @param multicast whether the driver has the multicast functions, and the device supports them
 * @param dmaBuf likewise for exporting memory as a dma-buf
 */
public record DriverReport(
    String path,
    int version,
    boolean launchBlocking,
    boolean cuMemSupported,
    boolean cuMem,
    String cuMemReason,
    boolean cuMemHost,
    String cuMemHostReason,
    boolean multicast,
    boolean dmaBuf) {
  private static final List<String> MULTICAST =
      List.of(
          "cuMulticastAddDevice",
          "cuMulticastBindMem",
          "cuMulticastBindAddr",
          "cuMulticastCreate",
          "cuMulticastGetGranularity",
          "cuMulticastUnbind");

  /**
   * Opens the device as a rank would, decides, and closes it again.
   *
   * @throws MusterException {@code SYSTEM_ERROR} without a usable driver; {@code
   *     INVALID_DEVICE_INDEX} if the device cannot be used
   */
  public static DriverReport of(Platform platform, Options options, int device) {
    Settings settings = Settings.read(platform, options, false);
    WaitStrategy wait = WaitStrategy.upTo(platform.tasks(), settings.timeout());
    Owner owner = new Owner();
    DriverReport report;
    try {
      DriverStart driver = DriverStart.of(platform, wait);
      Gpus gpus = new Gpus(platform);
      gpus.holdFor(owner);
      CuMemChoice cuMem =
          CuMemChoice.of(gpus.open(device, settings.log(), wait), driver, settings, wait, owner);
      report =
          new DriverReport(
              driver.path(),
              driver.version(),
              driver.launchBlocking(),
              cuMem.supported(),
              cuMem.device().on(),
              cuMem.device().reason(),
              cuMem.host().on(),
              cuMem.host().reason(),
              offers(platform.driver(), MULTICAST, DeviceAttribute.MULTICAST_SUPPORTED, device),
              offers(
                  platform.driver(),
                  List.of("cuMemGetHandleForAddressRange"),
                  DeviceAttribute.DMA_BUF_SUPPORTED,
                  device));
    } catch (PlatformException | MusterException e) {
      throw new MusterException(Failures.of(e, OptionalInt.empty(), "examining the driver"), e);
    } finally {
      owner.unwind();
    }
    Failures.report(owner.takeRefusals(), OptionalInt.empty());
    return report;
  }

  private static boolean offers(Driver driver, List<String> symbols, int attribute, int device) {
    return symbols.stream().allMatch(driver::has) && driver.attribute(attribute, device) != 0;
  }
}
