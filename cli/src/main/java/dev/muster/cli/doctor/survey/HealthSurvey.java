package dev.muster.cli.doctor.survey;

import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.PcieLink;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * What NVML knows of one GPU's health. What the GPU does not support is absent.
 *
 * @param gpu its CUDA ordinal or, where the driver does not start, its NVML index
 * @param fields its counters and flags
 * @param clockEvents the reasons for which its clocks are held down
 * @param error why NVML could not ask it
 */
public record HealthSurvey(
    int gpu,
    String busId,
    Map<Nvml.Field, Long> fields,
    Optional<Long> clockEvents,
    Optional<PcieLink> pcie,
    List<HealthSurvey.NvLink> nvLinks,
    Optional<Nvml.Fabric> fabric,
    Optional<PlatformException> error) {
  private static final long THERMAL = Nvml.SW_THERMAL_SLOWDOWN | Nvml.HW_THERMAL_SLOWDOWN;

  /** A change of clocks shows as a hardware slowdown for a moment, so two readings must agree. */
  private static final long SECOND_READING_NANOS = 10_000_000;

  /** One NVLink. Its errors are counted since the driver was loaded, and are 0 if unknown. */
  public record NvLink(int number, boolean up, boolean toSwitch, long recoveries, long damaged) {}

  static HealthSurvey of(Platform platform, int gpu, String busId) {
    Nvml nvml = platform.nvml();
    try {
      long device = nvml.deviceAt(busId);
      Map<Nvml.Field, Long> fields = new EnumMap<>(Nvml.Field.class);
      for (Nvml.Field field : Nvml.Field.values()) {
        if (!field.isOfALink()) {
          ifSupported(() -> nvml.field(device, field, 0)).ifPresent(n -> fields.put(field, n));
        }
      }
      return new HealthSurvey(
          gpu,
          busId,
          fields,
          ifSupported(() -> clockEvents(platform, device)),
          ifSupported(() -> pcie(nvml, device)).flatMap(link -> link),
          nvLinks(nvml, device),
          ifSupported(() -> nvml.fabric(device))
              .filter(fabric -> fabric.state() != Nvml.FabricState.NOT_SUPPORTED),
          Optional.empty());
    } catch (PlatformException e) {
      return new HealthSurvey(
          gpu,
          busId,
          Map.of(),
          Optional.empty(),
          Optional.empty(),
          List.of(),
          Optional.empty(),
          Optional.of(e).filter(HealthSurvey::isBroken));
    }
  }

  /** A counter or flag, which is 0 if the GPU does not have it. */
  public long count(Nvml.Field field) {
    return fields.getOrDefault(field, 0L);
  }

  /** The number of its NVLinks that are up. */
  public int nvLinksUp() {
    return (int) nvLinks.stream().filter(NvLink::up).count();
  }

  /** The readings, in the words of a machine file. */
  public Set<GpuFault> faults() {
    Set<GpuFault> faults = EnumSet.allOf(GpuFault.class);
    faults.removeIf(fault -> !has(fault));
    return faults;
  }

  /** Whether the readings show a fault. */
  public boolean has(GpuFault fault) {
    long events = clockEvents.orElse(0L);
    return switch (fault) {
      case CORRECTED_ECC_ERRORS -> count(Nvml.Field.ECC_SBE_VOL_TOTAL) > 0;
      case UNCORRECTED_ECC_ERRORS -> count(Nvml.Field.ECC_DBE_VOL_TOTAL) > 0;
      case REMAP_PENDING ->
          count(Nvml.Field.REMAPPED_PENDING) + count(Nvml.Field.RETIRED_PENDING) > 0;
      case REMAP_FAILED -> count(Nvml.Field.REMAPPED_FAILURE) > 0;
      case THERMAL_SLOWDOWN -> (events & THERMAL) != 0;
      case POWER_BRAKE ->
          (events & Nvml.HW_POWER_BRAKE_SLOWDOWN) != 0
              || (events & (Nvml.HW_SLOWDOWN | THERMAL)) == Nvml.HW_SLOWDOWN;
      case FLAPPING_NVLINK -> nvLinks.stream().anyMatch(link -> link.recoveries() > 0);
      case NVLINK_CRC_ERRORS -> nvLinks.stream().anyMatch(link -> link.damaged() > 0);
      case DEGRADED_FABRIC -> fabric.filter(Nvml.Fabric::degraded).isPresent();
      case NEEDS_RESET -> count(Nvml.Field.GET_GPU_RECOVERY_ACTION) != 0;
      case FLIPS_BITS, OVERHEATS -> false;
    };
  }

  /**
   * The PCIe link under load. An idle link slows down to save power, and NVLink-C2C takes the place
   * of PCIe on some machines, so a copy that outran the link as it was read corrects the reading.
   */
  public Optional<PcieLink> pcieUnderLoad(double copySpeed) {
    return pcie.stream()
        .flatMap(
            link ->
                Stream.of(
                    link,
                    link.runningAt(link.maxGeneration(), link.width()),
                    link.runningAt(link.maxGeneration(), link.maxWidth())))
        .filter(link -> copySpeed <= link.rawSpeed())
        .findFirst();
  }

  private static long clockEvents(Platform platform, long device) {
    long first = platform.nvml().clockEvents(device);
    if ((first & Nvml.HW_SLOWDOWN) == 0) {
      return first;
    }
    Attempt.sleep(platform, SECOND_READING_NANOS);
    return first & platform.nvml().clockEvents(device);
  }

  private static Optional<PcieLink> pcie(Nvml nvml, long device) {
    int generation = nvml.pcieGeneration(device);
    int width = nvml.pcieWidth(device);
    int maxGeneration = Math.max(generation, nvml.maxPcieGeneration(device));
    int maxWidth = Math.max(width, nvml.maxPcieWidth(device));
    // Some hypervisors make these up.
    boolean sane =
        Math.min(generation, width) > 0
            && maxGeneration <= PcieLink.MAX_GENERATION
            && maxWidth <= PcieLink.MAX_WIDTH;
    return sane
        ? Optional.of(PcieLink.of(maxGeneration, maxWidth).runningAt(generation, width))
        : Optional.empty();
  }

  private static List<NvLink> nvLinks(Nvml nvml, long device) {
    List<NvLink> links = new ArrayList<>();
    for (int n = 0; n < NvmlSurvey.MAX_LINKS; n++) {
      int link = n;
      ifSupported(() -> nvml.isNvLinkUp(device, link))
          .ifPresent(
              up ->
                  links.add(
                      new NvLink(
                          link,
                          up,
                          up
                              && ifSupported(() -> nvml.isNvLinkToSwitch(device, link))
                                  .orElse(false),
                          counter(
                              nvml,
                              device,
                              link,
                              Nvml.Field.NVLINK_ERROR_DL_RECOVERY,
                              Nvml.Field.NVLINK_COUNT_LINK_RECOVERY_EVENTS),
                          counter(
                              nvml,
                              device,
                              link,
                              Nvml.Field.NVLINK_ERROR_DL_CRC,
                              Nvml.Field.NVLINK_COUNT_RCV_ERRORS))));
    }
    return links;
  }

  /** Blackwell's links have other counters than earlier ones. */
  private static long counter(Nvml nvml, long device, int link, Nvml.Field old, Nvml.Field recent) {
    return ifSupported(() -> nvml.field(device, old, link))
        .or(() -> ifSupported(() -> nvml.field(device, recent, link)))
        .orElse(0L);
  }

  /** Old drivers, MIG and virtual machines each refuse a reading with an error of their own. */
  private static <T> Optional<T> ifSupported(Supplier<T> reading) {
    try {
      return Optional.of(reading.get());
    } catch (PlatformException e) {
      if (isBroken(e)) {
        throw e;
      }
      return Optional.empty();
    }
  }

  private static boolean isBroken(PlatformException e) {
    return e.is(NvmlError.GPU_IS_LOST) || e.is(NvmlError.RESET_REQUIRED);
  }
}
