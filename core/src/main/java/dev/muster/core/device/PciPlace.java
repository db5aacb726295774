package dev.muster.core.device;

import dev.muster.platform.PlatformException;
import dev.muster.platform.Storage;
import dev.muster.platform.internal.Syntax;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Where a GPU or a network card is, as far as sysfs tells.
 *
 * @param path the host bridge, the bridges below it, and the device; empty if it is not known
 */
public record PciPlace(List<String> path, Optional<Integer> numaNode) {
  /** That of a CPU rank, and of a device that is on no bus. */
  public static final PciPlace UNKNOWN = new PciPlace(List.of(), Optional.empty());

  public static PciPlace ofGpu(Storage storage, String busId) {
    try {
      return storage
          .readLink("/sys/bus/pci/devices/" + busId.toLowerCase(Locale.ROOT))
          .map(link -> at(storage, link.replaceFirst("^(\\.\\./)+", "/sys/")))
          .orElse(UNKNOWN);
    } catch (PlatformException unreadable) {
      return UNKNOWN;
    }
  }

  /** The place of a folder under {@code /sys/devices}. */
  public static PciPlace at(Storage storage, String folder) {
    List<String> path =
        Stream.of(folder.split("/", -1)).filter(part -> part.contains(":")).toList();
    try {
      return path.isEmpty()
          ? UNKNOWN
          : new PciPlace(path, storage.readText(folder + "/numa_node").flatMap(Syntax.COUNT::read));
    } catch (PlatformException unreadable) {
      return new PciPlace(path, Optional.empty());
    }
  }

  /** How many bridges are above both: 1 for a host bridge alone, and more behind a switch. */
  public int bridgesSharedWith(PciPlace other) {
    int shared = 0;
    while (shared < Math.min(path.size(), other.path.size())
        && path.get(shared).equals(other.path.get(shared))) {
      shared++;
    }
    return shared;
  }

  public boolean sharesNumaNodeWith(PciPlace other) {
    return numaNode.isPresent() && numaNode.equals(other.numaNode);
  }
}
