package dev.muster.cli.doctor;

import dev.muster.cli.console.Units;
import dev.muster.cli.doctor.survey.DriverSurvey;
import dev.muster.cli.doctor.survey.GpuSurvey;
import dev.muster.cli.doctor.survey.NvmlSurvey;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.cli.doctor.survey.TrialJob;
import dev.muster.core.support.Remedies;
import dev.muster.platform.CudaError;
import dev.muster.platform.NvmlError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Judges the driver, NVML and the GPUs. */
final class GpuChecks {
  private static final int OLDEST_DRIVER = 11030;

  private GpuChecks() {}

  static List<Check> of(Survey survey, boolean wanted) {
    List<Check> checks = new ArrayList<>(List.of(driver(survey.driver(), wanted), nvml(survey)));
    for (int ordinal = 0; ordinal < survey.gpus().size(); ordinal++) {
      checks.add(gpu(ordinal, survey.gpus().get(ordinal)));
    }
    checks.addAll(PeerChecks.of(survey.peers()));
    checks.addAll(CuMemChecks.of(survey));
    checks.add(job(survey.onGpus()));
    return checks;
  }

  /** No driver, or no device, is a fault only if {@code wanted}. One that is broken always is. */
  private static Check driver(DriverSurvey driver, boolean wanted) {
    String loaded =
        driver
            .path()
            .map(
                path ->
                    (driver.version() > 0 ? "CUDA " + versionText(driver.version()) + " from " : "")
                        + path)
            .orElse("");
    if (driver.error().isPresent()) {
      PlatformException error = driver.error().get();
      Check failed =
          Check.failed(
              "driver",
              (loaded.isEmpty() ? "" : loaded + ": ") + error.getMessage(),
              driverRemedy(driver));
      boolean absent = driver.path().isEmpty() || driver.failedWith(CudaError.NO_DEVICE);
      return absent && !wanted ? failed.atMostAWarning() : failed;
    } else if (driver.version() < OLDEST_DRIVER) {
      return Check.failed(
          "driver", loaded + ", older than 11.3", "Install NVIDIA driver 465 or newer.");
    }
    List<String> odd =
        driver.missingSymbols().stream().filter(CudaDriver.of(driver.version())::has).toList();
    return odd.isEmpty()
        ? Check.passed("driver", loaded)
        : Check.warning(
            "driver",
            loaded + " lacks " + String.join(", ", odd),
            "Make sure that this file is NVIDIA's own and not a wrapper, or install the driver again.");
  }

  private static String versionText(int version) {
    return version / 1000 + "." + version % 1000 / 10;
  }

  private static String driverRemedy(DriverSurvey driver) {
    if (driver.path().isEmpty()) {
      return "Install NVIDIA's driver, or start the container with --gpus all. Without one, use --backend host or sim.";
    }
    return Remedies.of(driver.error().orElseThrow());
  }

  private static Check nvml(Survey survey) {
    NvmlSurvey nvml = survey.nvml();
    String effect =
        ", so health is not read, rings follow PCI addresses and nothing is bound to nearby CPUs";
    if (nvml.error().isPresent() && survey.driver().path().isEmpty()) {
      return Check.skipped("NVML", "there is no driver");
    } else if (nvml.error().isPresent()) {
      PlatformException error = nvml.error().get();
      return Check.warning("NVML", error.getMessage() + effect, Remedies.of(error));
    } else if (!nvml.lost().isEmpty()) {
      return Check.failed(
          "NVML",
          "the GPU at " + String.join(", ", nvml.lost()) + " has fallen off the bus",
          Remedies.of(NvmlError.GPU_IS_LOST));
    } else if (nvml.indices().size() < survey.gpus().size()) {
      return Check.warning(
          "NVML",
          "it knows "
              + nvml.indices().size()
              + " of the "
              + survey.gpus().size()
              + " GPUs"
              + effect,
          "Check that nvidia-smi lists them all for this user.");
    }
    return Check.passed("NVML", "kernel module " + nvml.release());
  }

  private static Check gpu(int ordinal, GpuSurvey seen) {
    String name = "GPU " + ordinal;
    Gpu gpu = seen.gpu();
    String what =
        gpu.lost()
            ? "it does not answer"
            : gpu.name()
                + ", sm_"
                + gpu.computeMajor()
                + gpu.computeMinor()
                + ", "
                + gpu.busId()
                + ", "
                + (gpu.mig() ? "MIG-" : "GPU-")
                + gpu.uuid();
    String mode =
        gpu.computeMode() == Gpu.ComputeMode.DEFAULT
            ? ""
            : ", in compute mode " + gpu.computeMode();
    String resetMode = "Set the default mode with `nvidia-smi -i " + gpu.busId() + " -c DEFAULT`";
    if (seen.error().isPresent()) {
      PlatformException error = seen.error().get();
      String remedy =
          mode.isEmpty() ? Remedies.of(error) : resetMode + ", or stop the process that holds it.";
      return Check.failed(name, what + mode + ": " + error.getMessage(), remedy)
          .about(List.of(ordinal));
    }
    String detail =
        what
            + ", "
            + Wording.size(seen.freeBytes())
            + " free of "
            + Wording.size(gpu.memoryBytes())
            + mode;
    return mode.isEmpty()
        ? Check.passed(name, detail)
        : Check.warning(name, detail, resetMode + ", or give it to one process only.");
  }

  private static Check job(Optional<TrialJob> job) {
    String name = "job on GPUs";
    if (job.isEmpty()) {
      return Check.skipped(name, "no GPU can be used");
    }
    List<Integer> devices = job.get().devices();
    String detail =
        devices.size()
            + " ranks on "
            + Units.count(Set.copyOf(devices).size(), "GPU")
            + " linked, and an all-reduce gave the right sum";
    return job.get()
        .failure()
        .map(failure -> Check.failed(name, failure))
        .orElseGet(() -> Check.passed(name, detail));
  }
}
