package dev.muster.cli.doctor;

import dev.muster.cli.console.Units;
import dev.muster.cli.doctor.survey.HealthSurvey;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.core.support.Remedies;
import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import dev.muster.platform.Nvml;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.PcieLink;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** Judges what NVML says of each GPU's health. */
final class HealthChecks {
  private static final String RESET =
      "Drain the node and reset the GPU with `nvidia-smi -r -i BUS_ID`, or reboot.";
  private static final String RESEAT_NVLINK =
      "Look for Xid 74 and SXid errors in dmesg, and reset the GPUs. If it returns, have the GPU or its NVLink bridge reseated.";

  private final Survey survey;

  private HealthChecks(Survey survey) {
    this.survey = survey;
  }

  static List<Check> of(Survey survey) {
    HealthChecks all = new HealthChecks(survey);
    return List.of(
        all.check(
            "recovery",
            gpu -> gpu.error().isPresent() || has(gpu, Nvml.Field.GET_GPU_RECOVERY_ACTION),
            _ -> "the driver asks for no reset",
            HealthChecks::recovery),
        all.check(
            "ECC",
            gpu -> has(gpu, Nvml.Field.ECC_DBE_VOL_TOTAL),
            _ -> "no errors since the driver was loaded",
            HealthChecks::ecc),
        all.check(
            "remapped rows",
            gpu -> has(gpu, Nvml.Field.REMAPPED_PENDING) || has(gpu, Nvml.Field.RETIRED_PENDING),
            gpu -> remapped(gpu) + " remapped, none pending or failed",
            HealthChecks::rows),
        all.check(
            "throttling",
            gpu -> gpu.clockEvents().isPresent(),
            _ -> "no thermal or hardware slowdown",
            HealthChecks::throttling),
        all.check(
            "PCIe",
            gpu -> survey.pcieUnderLoad(gpu).isPresent(),
            gpu -> survey.pcieUnderLoad(gpu).orElseThrow().label(),
            all::pcie),
        all.check(
            "NVLink",
            gpu -> !gpu.nvLinks().isEmpty() || all.mostSwitchLinks() > 0,
            gpu -> gpu.nvLinksUp() + " of " + gpu.nvLinks().size() + " links up, no errors",
            all::nvLinks),
        all.check(
            "fabric",
            gpu -> gpu.fabric().isPresent(),
            _ -> "registered with the fabric manager",
            HealthChecks::fabric));
  }

  /** Collects what is wrong with one GPU. */
  private record Findings(String name, HealthSurvey gpu, List<Check> all) {
    void add(Check.Status status, String problem, String remedy) {
      String detail = "GPU " + gpu.gpu() + " (" + gpu.busId() + ") " + problem;
      all.add(new Check(name, status, detail, remedy, List.of(gpu.gpu())));
    }

    void fail(String problem, String remedy) {
      add(Check.Status.FAILED, problem, remedy);
    }

    void warn(String problem, String remedy) {
      add(Check.Status.WARNING, problem, remedy);
    }
  }

  private Check check(
      String name,
      Predicate<HealthSurvey> isSupported,
      Function<HealthSurvey, String> ifHealthy,
      BiConsumer<HealthSurvey, Findings> judge) {
    List<HealthSurvey> gpus = survey.health().stream().filter(isSupported).toList();
    if (gpus.isEmpty()) {
      return Check.skipped(
          name, survey.health().isEmpty() ? "NVML shows no GPU" : "no GPU here reports it");
    }
    List<Check> findings = new ArrayList<>();
    gpus.forEach(gpu -> judge.accept(gpu, new Findings(name, gpu, findings)));
    String skipped =
        NumberList.format(
            survey.health().stream().filter(isSupported.negate()).map(HealthSurvey::gpu).toList());
    return Check.merged(findings)
        .orElseGet(
            () ->
                Check.passed(
                    name,
                    Wording.byGpu(
                            gpus.stream().collect(Collectors.toMap(HealthSurvey::gpu, ifHealthy)))
                        + (skipped.isEmpty() ? "" : "; GPU " + skipped + " does not report it")));
  }

  private static void recovery(HealthSurvey gpu, Findings findings) {
    gpu.error().ifPresent(e -> findings.fail("does not answer: " + e.getMessage(), Remedies.of(e)));
    if (gpu.has(GpuFault.NEEDS_RESET)) {
      findings.fail("needs a reset or a reboot, says the driver", RESET);
    }
  }

  private static void ecc(HealthSurvey gpu, Findings findings) {
    if (gpu.has(GpuFault.UNCORRECTED_ECC_ERRORS)) {
      findings.fail(
          "has " + Units.count(gpu.count(Nvml.Field.ECC_DBE_VOL_TOTAL), "uncorrected error"),
          RESET + " If they return, replace it.");
    }
    if (gpu.has(GpuFault.CORRECTED_ECC_ERRORS)) {
      findings.warn(
          "has " + Units.count(gpu.count(Nvml.Field.ECC_SBE_VOL_TOTAL), "corrected error"),
          "Corrected errors harm no result. Plan to replace a GPU whose count keeps growing.");
    }
  }

  private static void rows(HealthSurvey gpu, Findings findings) {
    if (gpu.has(GpuFault.REMAP_FAILED)) {
      findings.fail("has a bad row of memory that no spare could replace", "Replace the GPU.");
    }
    if (gpu.has(GpuFault.REMAP_PENDING)) {
      findings.fail("has bad memory whose remapping awaits a reset", RESET);
    }
  }

  private static long remapped(HealthSurvey gpu) {
    return gpu.count(Nvml.Field.REMAPPED_COR) + gpu.count(Nvml.Field.REMAPPED_UNC);
  }

  private static void throttling(HealthSurvey gpu, Findings findings) {
    if (gpu.has(GpuFault.THERMAL_SLOWDOWN)) {
      findings.fail(
          "is in thermal slowdown",
          "Check the fans, the airflow and the heat sink; `nvidia-smi -q -d TEMPERATURE` shows the limits.");
    }
    if (gpu.has(GpuFault.POWER_BRAKE)) {
      findings.fail(
          "is in hardware slowdown for want of power",
          "Check the power supplies and the GPU's power cables.");
    }
  }

  private void pcie(HealthSurvey gpu, Findings findings) {
    PcieLink link = survey.pcieUnderLoad(gpu).orElseThrow();
    if (link.isDegraded()) {
      findings.fail(
          "runs at %s, not %s"
              .formatted(link.label(), PcieLink.of(link.maxGeneration(), link.maxWidth()).label()),
          "Reseat the card and its riser or move it to a wider slot, and check the slot's settings in the BIOS.");
    }
  }

  private void nvLinks(HealthSurvey gpu, Findings findings) {
    int up = gpu.nvLinksUp();
    int ports = Math.max(gpu.nvLinks().size(), mostSwitchLinks());
    int best = survey.health().stream().mapToInt(HealthSurvey::nvLinksUp).max().orElse(0);
    String down = links(gpu, link -> link.up() ? 0 : 1);
    String count =
        "has "
            + up
            + " of "
            + ports
            + " NVLinks up"
            + (up == 0 || down.isEmpty() ? "" : ", and " + down + " down");
    if (up < ports && !survey.isSliced(gpu)) {
      // Boards without switches may leave links unwired, and a card without a bridge uses none.
      if (mostSwitchLinks() > 0 || (up < best && (up > 0 || isAMesh()))) {
        findings.fail(count, RESEAT_NVLINK);
      } else if (survey.health().size() > 1) {
        findings.warn(
            count,
            "Some boards leave links unwired, and cards need a bridge. `muster conform --expect` compares this node with a good one.");
      }
    }
    if (gpu.has(GpuFault.FLAPPING_NVLINK)) {
      long times = gpu.nvLinks().stream().mapToLong(HealthSurvey.NvLink::recoveries).sum();
      findings.fail(
          "has had to recover "
              + links(gpu, HealthSurvey.NvLink::recoveries)
              + " "
              + Units.count(times, "time"),
          RESEAT_NVLINK);
    }
    if (gpu.has(GpuFault.NVLINK_CRC_ERRORS)) {
      long packets = gpu.nvLinks().stream().mapToLong(HealthSurvey.NvLink::damaged).sum();
      findings.warn(
          "has received "
              + Units.count(packets, "damaged packet")
              + " on "
              + links(gpu, HealthSurvey.NvLink::damaged),
          "Damaged packets are sent again. Watch `nvidia-smi nvlink -e`, and have a link repaired whose count grows fast.");
    }
  }

  /** Whether a GPU has NVLinks to several others, as on a board and unlike a bridged pair. */
  private boolean isAMesh() {
    return survey.nvml().connections().rows().stream()
        .anyMatch(row -> row.stream().filter(link -> link.nvLinks() > 0).count() > 1);
  }

  private int mostSwitchLinks() {
    return survey.health().stream()
        .mapToInt(gpu -> (int) gpu.nvLinks().stream().filter(HealthSurvey.NvLink::toSwitch).count())
        .max()
        .orElse(0);
  }

  /** The links for which a count is not 0, as in "links 2-3"; or an empty string. */
  private static String links(HealthSurvey gpu, ToLongFunction<HealthSurvey.NvLink> count) {
    List<Integer> numbers =
        gpu.nvLinks().stream()
            .filter(link -> count.applyAsLong(link) > 0)
            .map(HealthSurvey.NvLink::number)
            .toList();
    return numbers.isEmpty()
        ? ""
        : (numbers.size() == 1 ? "link " : "links ") + NumberList.format(numbers);
  }

  private static void fabric(HealthSurvey gpu, Findings findings) {
    Nvml.Fabric fabric = gpu.fabric().orElseThrow();
    String restart =
        "Read /var/log/fabricmanager.log, reset the GPUs and restart nvidia-fabricmanager.";
    if (fabric.state() != Nvml.FabricState.COMPLETED) {
      findings.fail("is waiting for the fabric manager", Remedies.of(CudaError.SYSTEM_NOT_READY));
    } else if (fabric.status() != 0) {
      String why =
          NativeError.of(NativeError.Source.NVML, fabric.status())
              .map(NativeError::symbol)
              .orElse("error " + fabric.status());
      findings.fail("could not join the fabric: " + why, restart);
    } else if (fabric.degraded()) {
      findings.fail("has lost bandwidth or routes in the fabric", restart);
    }
  }

  private static boolean has(HealthSurvey gpu, Nvml.Field field) {
    return gpu.fields().containsKey(field);
  }
}
