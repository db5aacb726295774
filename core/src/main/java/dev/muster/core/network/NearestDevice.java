package dev.muster.core.network;

import dev.muster.core.device.Gpu;
import dev.muster.core.device.Processor;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Picks a plugin's device for a rank. */
final class NearestDevice {
  private NearestDevice() {}

  /**
   * Of those that share most of their place in the PCI tree with the rank's GPU, the fastest. Where
   * several are as good, ranks take them in turn.
   */
  static int of(Site site, Processor processor, List<Plugin.Properties> devices) {
    Set<String> bridges =
        devices.size() > 1 && processor instanceof Gpu gpu ? bridgesAbove(gpu) : Set.of();
    Comparator<Plugin.Properties> merit =
        Comparator.<Plugin.Properties>comparingLong(
                device -> parts(device.pciPath()).filter(bridges::contains).count())
            .thenComparingInt(Plugin.Properties::speed);
    Plugin.Properties best = Collections.max(devices, merit);
    int[] equals =
        IntStream.range(0, devices.size())
            .filter(index -> merit.compare(devices.get(index), best) == 0)
            .toArray();
    return equals[site.rank() % equals.length];
  }

  private static Set<String> bridgesAbove(Gpu gpu) {
    String link = "/sys/bus/pci/devices/" + gpu.identity().busId().toLowerCase(Locale.ROOT);
    try {
      return parts(gpu.platform().storage().readLink(link).orElse("")).collect(Collectors.toSet());
    } catch (PlatformException unreadable) {
      return Set.of();
    }
  }

  private static Stream<String> parts(String path) {
    return Arrays.stream(path.split("/", -1)).filter(part -> part.contains(":"));
  }
}
