package dev.muster.cli.doctor.survey;

import dev.muster.Backend;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.core.Backends;
import dev.muster.core.DriverReport;
import dev.muster.platform.Platform;
import dev.muster.sim.machine.PcieLink;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * What was found on a machine.
 *
 * @param gpus the devices that this process sees, by ordinal
 * @param decisions what a rank would decide, for each ordinal on which one can start
 * @param onGpus a job across all usable GPUs, if there are any
 * @param onCpus a job of two CPU ranks
 * @param burnIn what a burn-in found, if one was asked for and a job runs
 * @param health NVML's readings, taken straight after the load
 */
public record Survey(
    DriverSurvey driver,
    List<GpuSurvey> gpus,
    Map<Integer, DriverReport> decisions,
    NvmlSurvey nvml,
    PeerSurvey peers,
    Optional<TrialJob> onGpus,
    TrialJob onCpus,
    SystemSurvey system,
    NetworkSurvey network,
    Measurements measurements,
    Optional<BurnIn> burnIn,
    List<HealthSurvey> health) {

  /**
   * Looks at everything, whatever is broken, and leaves nothing held.
   *
   * @param steps hears the name of each step as it begins
   */
  public static Survey of(
      Platform platform, Options options, Optional<BurnIn.Plan> plan, Consumer<String> steps) {
    Supplier<Backend> backends = () -> Backends.onGpus(platform);
    steps.accept("driver");
    DriverSurvey driver = DriverSurvey.of(platform.driver());
    steps.accept("job on CPUs");
    SystemSurvey system = SystemSurvey.of(platform);
    TrialJob onCpus = TrialJob.onCpus(backends, options);
    steps.accept("network");
    NetworkSurvey network = NetworkSurvey.of(platform, options);
    try (Contexts contexts = new Contexts(platform.driver());
        CopyTimer timer = new CopyTimer(platform, contexts)) {
      List<GpuSurvey> gpus = new ArrayList<>();
      for (int ordinal = 0; ordinal < driver.devices(); ordinal++) {
        steps.accept("GPU " + ordinal);
        gpus.add(GpuSurvey.of(platform, contexts, driver.version(), ordinal));
      }
      steps.accept("NVML");
      NvmlSurvey nvml = NvmlSurvey.of(platform, gpus);
      Function<List<Integer>, TrialJob> job =
          devices -> {
            steps.accept("job on GPUs");
            return TrialJob.onGpus(backends, options, devices);
          };
      List<Integer> usable =
          IntStream.range(0, gpus.size())
              .filter(n -> gpus.get(n).error().isEmpty())
              .limit(Backend.MAX_RANKS)
              .boxed()
              .toList();
      // With one GPU, two ranks share it, so that links and kernels are still tried.
      List<Integer> devices =
          usable.size() == 1 ? Collections.nCopies(2, usable.getFirst()) : usable;
      Optional<TrialJob> onGpus =
          devices.isEmpty() ? Optional.empty() : Optional.of(job.apply(devices));
      PeerSurvey peers = PeerSurvey.of(platform.driver(), contexts, gpus.size(), onGpus, job);
      steps.accept("cuMem");
      Map<Integer, DriverReport> decisions = decisions(platform, options, usable);
      Measurements measurements = timer.measure(usable, nvml, steps);
      Optional<BurnIn> burnIn = Optional.empty();
      if (plan.isPresent() && onGpus.filter(trial -> trial.failure().isEmpty()).isPresent()) {
        try (Backend backend = backends.get()) {
          BurnInJob load =
              new BurnInJob(platform, plan.get(), devices, () -> steps.accept("burn-in"));
          burnIn = Optional.of(load.run(backend, options, timer));
        }
      }
      steps.accept("NVML");
      return new Survey(
          driver,
          gpus,
          decisions,
          nvml,
          peers,
          onGpus,
          onCpus,
          system,
          network,
          measurements,
          burnIn,
          NvmlSurvey.health(platform, driver, gpus));
    }
  }

  /** A GPU's PCIe link, if a copy has put it under load and really went over it. */
  public Optional<PcieLink> pcieUnderLoad(HealthSurvey gpu) {
    OptionalDouble speed = measurements.hostLink(gpu.gpu()).max();
    return speed.isPresent() ? gpu.pcieUnderLoad(speed.getAsDouble()) : Optional.empty();
  }

  /** Whether a GPU is in MIG mode, which turns its NVLinks off. */
  public boolean isSliced(HealthSurvey gpu) {
    return gpu.gpu() < gpus.size() && gpus.get(gpu.gpu()).gpu().mig();
  }

  private static Map<Integer, DriverReport> decisions(
      Platform platform, Options options, List<Integer> devices) {
    Map<Integer, DriverReport> decisions = new TreeMap<>();
    for (int device : devices) {
      try {
        decisions.put(device, DriverReport.of(platform, options, device));
      } catch (MusterException e) {
        // The job on the GPUs has failed in the same way, and tells why.
      }
    }
    return decisions;
  }
}
