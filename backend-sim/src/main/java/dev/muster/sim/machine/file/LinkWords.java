package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.PciePath;
import java.util.Optional;
import java.util.regex.Pattern;

/** The words in the cells of {@code nvidia-smi topo -m}, old ones included. */
final class LinkWords {
  static final String KNOWN = "X, NV#, PIX, PXB, PHB, NODE or SYS";

  private static final Pattern NVLINK = Pattern.compile("NV[1-9][0-9]{0,2}");

  private LinkWords() {}

  static Optional<PciePath> path(String word) {
    return switch (word) {
      case "X", "PIX", "PXB", "PHB", "NODE", "SYS" -> Optional.of(PciePath.valueOf(word));
      case "SOC" -> Optional.of(PciePath.SYS);
      case "PSB" -> Optional.of(PciePath.PIX);
      default -> Optional.empty();
    };
  }

  /** The connection that a word stands for. An NVLink's word hides the path over PCIe. */
  static Optional<Connection> connection(String word, PciePath behindNvLink) {
    if (!word.startsWith("NV") || !NVLINK.matcher(word).matches()) {
      return path(word).map(Connection::over);
    }
    int links = Integer.parseInt(word.substring(2));
    return links <= Connection.MAX_NVLINKS
        ? Optional.of(Connection.of(links, behindNvLink))
        : Optional.empty();
  }

  static boolean isLink(String word) {
    return connection(word, PciePath.SYS).isPresent();
  }

  /** The path that two GPUs have if nothing says more than their NUMA nodes do. */
  static PciePath likelyPath(Gpu a, Gpu b) {
    return a.numaNode() == b.numaNode() ? PciePath.NODE : PciePath.SYS;
  }
}
