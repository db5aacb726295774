package dev.muster.conformance.lab;

import java.io.Serializable;
import java.util.List;
import java.util.Optional;

/**
 * What a lab runs on.
 *
 * @param backend {@code sim}, {@code host} or {@code cuda}
 * @param system the kernel and processor, or what is simulated
 * @param driver its versions, or an empty string if there is none
 * @param gpus those that rules may use
 * @param nvml whether NVML works
 */
public record Equipment(
    String backend, String system, String driver, List<Device> gpus, boolean nvml)
    implements Serializable {
  /** Copies the list. */
  public Equipment {
    gpus = List.copyOf(gpus);
  }

  /**
   * The same with only these GPUs, or with all if none is named.
   *
   * @throws IllegalArgumentException if one of them is not there
   */
  public Equipment using(List<Integer> ordinals) {
    for (int ordinal : ordinals) {
      if (gpus.stream().noneMatch(gpu -> gpu.ordinal() == ordinal)) {
        throw new IllegalArgumentException(
            "There is no device %d: the %s backend has %d"
                .formatted(ordinal, backend, gpus.size()));
      }
    }
    List<Device> used =
        gpus.stream()
            .filter(gpu -> ordinals.isEmpty() || ordinals.contains(gpu.ordinal()))
            .toList();
    return new Equipment(backend, system, driver, used, nvml);
  }

  /** Why this is not enough, where that depends on the GPUs alone. */
  public Optional<String> lacks(Need need) {
    return switch (need) {
      case GPU, SECOND_GPU, NVML -> {
        if (gpus.isEmpty()) {
          yield Optional.of("needs a GPU");
        } else if (need == Need.SECOND_GPU && gpus.size() < 2) {
          yield Optional.of("needs a second GPU");
        }
        yield need == Need.NVML && !nvml ? Optional.of("needs NVML") : Optional.empty();
      }
      case HUGE_PAGES, HUGETLBFS, CONTAINERS, HOSTS, ONE_HOST, MADE_TO_ORDER -> Optional.empty();
    };
  }
}
