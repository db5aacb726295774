package dev.muster.core.device;

import dev.muster.core.settings.Log;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Once;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.CuMem;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;

/**
 * Whether a rank shares memory by cuMem, and why.
 *
 * @param supported whether the driver and the device can
 * @param device for device memory
 * @param host for host memory
 */
public record CuMemChoice(boolean supported, Decision device, Decision host) {
  /** A switch's position, with the reason. */
  public record Decision(boolean on, String reason) {}

  private static final int FIRST_WITH_CUMEM = 12000;
  private static final int FIRST_WITH_HOST = 12020;
  private static final int LAST_NEEDING_ALL_CONTEXTS = 12030;
  private static final int FIRST_WITH_HOST_BY_DEFAULT = 12060;

  private static final List<String> SYMBOLS =
      List.of(
          "cuMemCreate",
          "cuMemRelease",
          "cuMemGetAllocationGranularity",
          "cuMemAddressReserve",
          "cuMemAddressFree",
          "cuMemMap",
          "cuMemUnmap",
          "cuMemSetAccess",
          "cuMemExportToShareableHandle",
          "cuMemImportFromShareableHandle");

  /** The host probe's answer, which no thread sees before it is final. */
  private record Probe(Once<Decision> answer) {}

  /** Decides. {@code owner} hears of a release that the probe is refused. */
  public static CuMemChoice of(
      GpuProcessor gpu, DriverStart driver, Settings settings, WaitStrategy wait, Owner owner) {
    Decision support = support(gpu, driver.version());
    Decision device =
        settings
            .cuMem()
            .map(on -> new Decision(on, on ? "switched on" : "switched off"))
            .orElse(support);
    return new CuMemChoice(
        support.on(), device, host(gpu, driver.version(), settings, wait, owner));
  }

  /** Drivers 12.2 and 12.3 cannot map cuMem host memory unless every device has a context. */
  public boolean needsAllContexts(int version) {
    return supported && host.on() && version <= LAST_NEEDING_ALL_CONTEXTS;
  }

  /** The NUMA node on which a GPU's host memory is made. */
  public static CuMem.OnHost hostOf(GpuProcessor gpu) {
    int node =
        gpu.platform().driver().attribute(DeviceAttribute.HOST_NUMA_ID, gpu.identity().ordinal());
    return new CuMem.OnHost(Math.max(node, 0));
  }

  private static Decision support(GpuProcessor gpu, int version) {
    if (version < FIRST_WITH_CUMEM) {
      return tooOld(version, FIRST_WITH_CUMEM);
    }
    Driver driver = gpu.platform().driver();
    try {
      return missingSymbol(driver)
          .orElseGet(
              () ->
                  driver.attribute(
                              DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
                              gpu.identity().ordinal())
                          != 0
                      ? new Decision(true, "the driver and the device support it")
                      : new Decision(false, "the device has no virtual memory management"));
    } catch (PlatformException e) {
      return new Decision(false, String.valueOf(e.getMessage()));
    }
  }

  private static Decision host(
      GpuProcessor gpu, int version, Settings settings, WaitStrategy wait, Owner owner) {
    Optional<Boolean> wanted = settings.cuMemHost();
    if (version < FIRST_WITH_HOST) {
      return tooOld(version, FIRST_WITH_HOST);
    } else if (wanted.isEmpty() && version < FIRST_WITH_HOST_BY_DEFAULT) {
      return tooOld(version, FIRST_WITH_HOST_BY_DEFAULT);
    } else if (!wanted.orElse(true)) {
      return new Decision(false, "switched off");
    }
    Platform platform = gpu.platform();
    return platform
        .self()
        .once(Probe.class, () -> new Probe(new Once<>(platform.tasks())))
        .answer()
        .get(wait, () -> probe(gpu, settings.log(), owner));
  }

  private static Decision probe(GpuProcessor gpu, Log log, Owner owner) {
    CuMem cuMem = gpu.platform().cuMem();
    try (Owner.Part probe = owner.part()) {
      Optional<Decision> missing = missingSymbol(gpu.platform().driver());
      if (missing.isPresent()) {
        return missing.get();
      }
      CuMem.OnHost host = hostOf(gpu);
      var _ =
          gpu.acquireHandle(
              probe.owner(), () -> cuMem.create(cuMem.granularity(host), host), cuMem::release);
      return new Decision(true, "a probe on NUMA node " + host.numaNode() + " succeeded");
    } catch (PlatformException e) {
      log.info(
          "cuMem host memory is off (a container may need SYS_NICE); using ordinary shared memory: "
              + e.getMessage());
      return new Decision(false, String.valueOf(e.getMessage()));
    }
  }

  private static Optional<Decision> missingSymbol(Driver driver) {
    return SYMBOLS.stream()
        .filter(symbol -> !driver.has(symbol))
        .findFirst()
        .map(symbol -> new Decision(false, "the driver lacks " + symbol));
  }

  private static Decision tooOld(int version, int needed) {
    return new Decision(
        false,
        "the driver is for CUDA "
            + DriverStart.name(version)
            + ", before "
            + DriverStart.name(needed));
  }
}
