package dev.muster.cli.doctor;

import dev.muster.cli.doctor.survey.GpuSurvey;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.core.DriverReport;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reports what a rank decides about cuMem on each GPU. */
final class CuMemChecks {
  private static final String DEVICE = "cuMem";
  private static final String HOST = "cuMem host memory";
  private static final String FEATURES = "multicast, dma-buf";

  private CuMemChecks() {}

  static List<Check> of(Survey survey) {
    Map<Integer, DriverReport> decisions = survey.decisions();
    if (decisions.isEmpty()) {
      return Stream.of(DEVICE, HOST, FEATURES)
          .map(name -> Check.skipped(name, "no GPU can be used"))
          .toList();
    }
    return List.of(
        device(decisions),
        host(survey),
        Check.passed(
            FEATURES,
            byGpu(
                decisions,
                report ->
                    "multicast "
                        + offered(report.multicast())
                        + ", dma-buf "
                        + offered(report.dmaBuf()))));
  }

  private static Check device(Map<Integer, DriverReport> decisions) {
    String detail = byGpu(decisions, report -> position(report.cuMem()) + report.cuMemReason());
    if (decisions.values().stream()
        .anyMatch(report -> report.cuMem() && !report.cuMemSupported())) {
      return Check.warning(
          DEVICE,
          detail + ", but not supported",
          "Unset NCCL_CUMEM_ENABLE and MUSTER_CUMEM_ENABLE.");
    }
    return decisions.values().stream().allMatch(DriverReport::cuMemSupported)
        ? Check.passed(DEVICE, detail)
        : Check.warning(
            DEVICE,
            detail + "; processes use IPC handles",
            "Install a driver for CUDA 12.0 or later; on a vGPU, enable unified memory.");
  }

  private static Check host(Survey survey) {
    String detail =
        byGpu(
            survey.decisions(), report -> position(report.cuMemHost()) + report.cuMemHostReason());
    for (int ordinal : survey.decisions().keySet()) {
      GpuSurvey seen = survey.gpus().get(ordinal);
      if (seen.cuMemHostError().isPresent()) {
        String refusal = String.valueOf(seen.cuMemHostError().get().getMessage());
        return Check.warning(
            HOST,
            detail
                + (detail.contains(refusal) ? "" : "; on GPU " + ordinal + ", " + refusal)
                + "; ordinary shared memory is used instead",
            "Start the container with --cap-add SYS_NICE, or set NCCL_CUMEM_HOST_ENABLE=0.");
      }
    }
    return Check.passed(HOST, detail);
  }

  private static String byGpu(
      Map<Integer, DriverReport> decisions, Function<DriverReport, String> text) {
    return Wording.byGpu(
        decisions.entrySet().stream()
            .collect(Collectors.toMap(Map.Entry::getKey, entry -> text.apply(entry.getValue()))));
  }

  private static String position(boolean on) {
    return on ? "on: " : "off: ";
  }

  private static String offered(boolean offered) {
    return offered ? "offered" : "not offered";
  }
}
