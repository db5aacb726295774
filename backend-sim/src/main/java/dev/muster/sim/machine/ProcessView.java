package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What one process sees of a machine. GPUs are given as places in {@link Machine#gpus}.
 *
 * @param container what surrounds it
 * @param environment its environment variables
 * @param cudaDevices the GPU behind each CUDA ordinal
 * @param nvmlDevices the GPU behind each NVML index, lost ones included; of MIG slices, the first
 */
@Internal
public record ProcessView(
    Container container,
    Map<String, String> environment,
    List<Integer> cudaDevices,
    List<Integer> nvmlDevices) {
  static final String VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES";

  /** Copies the collections. */
  public ProcessView {
    environment = Require.sorted(environment);
    cudaDevices = List.copyOf(cudaDevices);
    nvmlDevices = List.copyOf(nvmlDevices);
  }

  static ProcessView of(Machine machine, ProcessSetup setup) {
    List<Gpu> gpus = machine.gpus();
    Container container = machine.container(setup.container());
    List<Integer> allowed =
        container.devices().orElseGet(() -> IntStream.range(0, gpus.size()).boxed().toList());
    Map<Integer, Integer> byNvmlIndex = new TreeMap<>();
    allowed.forEach(gpu -> byNvmlIndex.putIfAbsent(gpus.get(gpu).nvmlIndex(), gpu));
    List<Integer> working = allowed.stream().filter(gpu -> !gpus.get(gpu).lost()).toList();
    String variable = setup.environment().get(VISIBLE_DEVICES);
    return new ProcessView(
        container,
        setup.environment(),
        variable == null ? working : select(variable, working, gpus),
        List.copyOf(byNvmlIndex.values()));
  }

  /** As the driver does: stop at the first entry that names nothing; a repeat hides all. */
  private static List<Integer> select(String variable, List<Integer> working, List<Gpu> gpus) {
    List<Integer> visible = new ArrayList<>();
    for (String entry : variable.split(",", -1)) {
      List<Integer> named = named(entry.strip(), working, gpus);
      if (named.size() != 1) {
        break;
      }
      if (visible.contains(named.getFirst())) {
        return List.of();
      }
      visible.addAll(named);
    }
    return visible;
  }

  private static List<Integer> named(String entry, List<Integer> working, List<Gpu> gpus) {
    if (entry.startsWith("GPU-") || entry.startsWith("MIG-")) {
      String prefix = entry.substring(4).toLowerCase(Locale.ROOT);
      return working.stream()
          .filter(g -> gpus.get(g).uuid().toString().startsWith(prefix))
          .toList();
    }
    boolean exists = entry.matches("[0-9]{1,9}") && Integer.parseInt(entry) < working.size();
    return exists ? List.of(working.get(Integer.parseInt(entry))) : List.of();
  }
}
