package dev.muster.cli.doctor.survey;

import dev.muster.platform.BusIds;
import dev.muster.platform.CudaError;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.Wiring;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What NVML says. GPUs are given by CUDA ordinal.
 *
 * @param error why it does not start
 * @param release the kernel module's version, or an empty string
 * @param indices the index of each GPU that it knows
 * @param nearbyCpus the CPUs near each
 * @param connections how they are joined; {@code SYS} where it does not say
 * @param nvSwitch whether any NVLink goes to a switch
 * @param lost the GPUs that have fallen off the bus, each by its PCI address or else its index
 */
public record NvmlSurvey(
    Optional<PlatformException> error,
    String release,
    Map<Integer, Integer> indices,
    Map<Integer, List<Integer>> nearbyCpus,
    Matrix<Connection> connections,
    boolean nvSwitch,
    List<String> lost) {
  static final int MAX_LINKS = 36;
  private static final String SWITCH = "switch";

  static NvmlSurvey of(Platform platform, List<GpuSurvey> gpus) {
    Nvml nvml = platform.nvml();
    Optional<PlatformException> error = Attempt.error(nvml::init);
    if (error.isPresent()) {
      Matrix<Connection> unknown =
          Wiring.uniform(gpus.size(), Connection.over(PciePath.SYS)).connections();
      return new NvmlSurvey(error, "", Map.of(), Map.of(), unknown, false, List.of());
    }
    try {
      return ask(nvml, gpus.stream().map(seen -> seen.gpu().busId()).toList(), lost(platform));
    } finally {
      Attempt.error(nvml::shutdown);
    }
  }

  /** The health of each GPU that CUDA shows or, if its driver does not start, that NVML does. */
  static List<HealthSurvey> health(Platform platform, DriverSurvey driver, List<GpuSurvey> gpus) {
    Nvml nvml = platform.nvml();
    if (Attempt.error(nvml::init).isPresent()) {
      return List.of();
    }
    try {
      Map<String, Integer> numbers = new LinkedHashMap<>();
      for (int n = 0; n < gpus.size(); n++) {
        numbers.putIfAbsent(gpus.get(n).gpu().busId(), n);
      }
      if (driver.error().isPresent() && !driver.failedWith(CudaError.NO_DEVICE)) {
        indices(nvml)
            .forEach(
                n ->
                    Attempt.value(() -> nvml.busId(nvml.device(n)))
                        .ifPresent(at -> numbers.put(at, n)));
      }
      return numbers.entrySet().stream()
          .map(gpu -> HealthSurvey.of(platform, gpu.getValue(), gpu.getKey()))
          .toList();
    } finally {
      Attempt.error(nvml::shutdown);
    }
  }

  /** CUDA leaves a lost GPU out, and NVML no longer tells its address, but Linux may. */
  private static List<String> lost(Platform platform) {
    Nvml nvml = platform.nvml();
    List<String> byIndex =
        indices(nvml)
            .filter(index -> isLost(() -> nvml.busId(nvml.device(index))))
            .mapToObj(index -> "NVML index " + index)
            .toList();
    List<String> byAddress =
        Attempt.value(() -> platform.storage().list("/proc/driver/nvidia/gpus"))
            .orElse(List.of())
            .stream()
            .map(BusIds::canonical)
            .filter(busId -> isLost(() -> nvml.deviceAt(busId)))
            .toList();
    return byAddress.size() >= byIndex.size() ? byAddress : byIndex;
  }

  private static IntStream indices(Nvml nvml) {
    return IntStream.range(0, Attempt.value(nvml::deviceCount).orElse(0));
  }

  /** NVML often has no better word than "unknown" for a GPU that is gone. */
  private static boolean isLost(Runnable call) {
    return Attempt.error(call)
        .filter(e -> e.is(NvmlError.GPU_IS_LOST) || e.is(NvmlError.UNKNOWN))
        .isPresent();
  }

  private static NvmlSurvey ask(Nvml nvml, List<String> busIds, List<String> lost) {
    List<Optional<Long>> handles =
        busIds.stream().map(busId -> Attempt.value(() -> nvml.deviceAt(busId))).toList();
    Map<Integer, Integer> indices = new TreeMap<>();
    Map<Integer, List<Integer>> cpus = new TreeMap<>();
    for (int n = 0; n < handles.size(); n++) {
      int gpu = n;
      handles
          .get(n)
          .flatMap(device -> Attempt.value(() -> nvml.index(device)))
          .ifPresent(index -> indices.put(gpu, index));
      handles
          .get(n)
          .flatMap(device -> Attempt.value(() -> nvml.nearbyCpus(device)))
          .ifPresent(near -> cpus.put(gpu, near.stream().boxed().toList()));
    }
    List<List<String>> ends =
        handles.stream()
            .map(handle -> handle.map(device -> nvLinkEnds(nvml, device)).orElse(List.of()))
            .toList();
    Matrix<Connection> halves =
        Matrix.of(
            handles.size(),
            (a, b) -> {
              if (a >= b) {
                return Connection.SELF;
              } else if (busIds.get(a).equals(busIds.get(b))) {
                return Connection.over(PciePath.X);
              }
              int switched =
                  Math.min(
                      Collections.frequency(ends.get(a), SWITCH),
                      Collections.frequency(ends.get(b), SWITCH));
              return Connection.of(
                  Collections.frequency(ends.get(a), busIds.get(b)) + switched,
                  path(nvml, handles.get(a), handles.get(b)));
            });
    return new NvmlSurvey(
        Optional.empty(),
        Attempt.value(nvml::driverVersion).orElse(""),
        indices,
        cpus,
        Matrix.of(handles.size(), (a, b) -> halves.at(Math.min(a, b), Math.max(a, b))),
        ends.stream().anyMatch(links -> links.contains(SWITCH)),
        lost);
  }

  private static List<String> nvLinkEnds(Nvml nvml, long device) {
    List<String> ends = new ArrayList<>();
    for (int n = 0; n < MAX_LINKS; n++) {
      int link = n;
      if (Attempt.value(() -> nvml.isNvLinkUp(device, link)).orElse(false)) {
        boolean toSwitch = Attempt.value(() -> nvml.isNvLinkToSwitch(device, link)).orElse(false);
        ends.add(toSwitch ? SWITCH : Attempt.value(() -> nvml.nvLinkPeer(device, link)).orElse(""));
      }
    }
    return ends;
  }

  private static PciePath path(Nvml nvml, Optional<Long> a, Optional<Long> b) {
    int level =
        a.flatMap(one -> b.flatMap(other -> Attempt.value(() -> nvml.commonAncestor(one, other))))
            .orElse(PciePath.SYS.nvmlLevel());
    return Arrays.stream(PciePath.values())
        .filter(path -> path != PciePath.X && path.nvmlLevel() >= level)
        .findFirst()
        .orElse(PciePath.SYS);
  }
}
