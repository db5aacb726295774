package dev.muster.sim.os;

import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.PciePath;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What sysfs shows of where GPUs and network cards are. A machine gives only the distances between
 * them, so this makes up a tree of bridges that has those distances.
 */
final class PciFiles {
  private static final List<PciePath> BRIDGES = List.of(PciePath.PHB, PciePath.PXB, PciePath.PIX);

  private final Machine machine;
  private final Map<String, String> links = new HashMap<>();
  private final Map<String, String> numaNodes = new HashMap<>();

  PciFiles(Machine machine) {
    this.machine = machine;
    List<Gpu> gpus = machine.gpus();
    for (int gpu = 0; gpu < gpus.size(); gpu++) {
      String id = gpus.get(gpu).busId().toLowerCase(Locale.ROOT);
      String path = bridges(gpu, PciePath.X, 0) + "/" + id;
      links.put("/sys/bus/pci/devices/" + id, "../../.." + path);
      numaNodes.put("/sys" + path + "/numa_node", gpus.get(gpu).numaNode() + "\n");
    }
    List<Nic> nics = machine.wiring().nics();
    for (int index = 0; index < nics.size() && !gpus.isEmpty(); index++) {
      Nic nic = nics.get(index);
      PciePath least = Collections.min(nic.paths());
      int nearest = nic.paths().indexOf(least);
      String path = bridges(nearest, least, gpus.size() + index) + address(BRIDGES.size(), index);
      links.put(
          "/sys/class/infiniband/" + nic.name(), "../.." + path + "/infiniband/" + nic.name());
      numaNodes.put(
          "/sys" + path + "/numa_node",
          (least == PciePath.SYS ? -1 : gpus.get(nearest).numaNode()) + "\n");
    }
  }

  Optional<String> link(String path) {
    return Optional.ofNullable(links.get(path));
  }

  Optional<String> text(String path) {
    return Optional.ofNullable(numaNodes.get(path));
  }

  /** The bridges above a device at a distance from a GPU: the GPU's, and then its own. */
  private String bridges(int gpu, PciePath distance, int own) {
    StringBuilder path = new StringBuilder("/devices");
    for (int level = 0; level < BRIDGES.size(); level++) {
      PciePath bridge = BRIDGES.get(level);
      int number = distance.compareTo(bridge) <= 0 ? firstWithin(gpu, bridge) : own;
      path.append(level == 0 ? "/pci1000:" + Integer.toHexString(number) : address(level, number));
    }
    return path.toString();
  }

  /** A file may hide the path between two GPUs behind NVLinks, and show it by their cards. */
  private int firstWithin(int gpu, PciePath most) {
    return IntStream.rangeClosed(0, gpu)
        .filter(
            other ->
                machine.wiring().connections().at(gpu, other).pcie().compareTo(most) <= 0
                    || machine.wiring().nics().stream()
                        .map(Nic::paths)
                        .anyMatch(
                            paths ->
                                paths.get(gpu).compareTo(most) <= 0
                                    && paths.get(other).compareTo(most) <= 0))
        .findFirst()
        .orElse(gpu);
  }

  private static String address(int level, int number) {
    return "/100" + level + ":" + Integer.toHexString(number) + ":00.0";
  }
}
