package dev.muster.sim.machine.file;

import java.util.List;
import java.util.Set;

/**
 * A matrix that {@code nvidia-smi topo} printed, complete and symmetric.
 *
 * @param line where its header is
 * @param capability the letter after {@code -p2p} in the command above it, "mp" for {@code -mp}, or
 *     an empty string
 * @param gpus the labels of the GPUs
 * @param nics the names of the network cards, whose columns follow the GPUs'
 * @param extraColumns how many columns of affinities follow those
 * @param rows a row for each GPU
 */
record SmiTable(
    Source source,
    int line,
    String capability,
    List<String> gpus,
    List<String> nics,
    int extraColumns,
    List<SmiTable.Row> rows) {
  static final Set<String> PEER_WORDS = Set.of("OK", "CNS", "GNS", "TNS", "NS", "DR", "U");

  /** A cell for each GPU and card, and whatever follows them. */
  record Row(int line, List<String> cells, List<Line.Word> rest) {}

  String cell(int row, int column) {
    return rows.get(row).cells().get(column);
  }

  int nvmlIndex(int gpu) {
    return Integer.parseInt(gpus.get(gpu).substring("GPU".length()));
  }

  /** Whether it is from {@code -p2p}. With one GPU there is only the header to go by. */
  boolean isPeerTable() {
    return gpus.size() > 1 ? PEER_WORDS.contains(cell(0, 1)) : nics.isEmpty() && extraColumns == 0;
  }

  /** Whether it is from {@code -mp}, which shows the PCIe paths even where there are NVLinks. */
  boolean ignoresNvLinks() {
    return capability.equals("mp");
  }

  /** Whether this could be of the same machine as a matrix that shows at least as much. */
  boolean agreesWith(SmiTable other) {
    if (!gpus.equals(other.gpus) || nics.size() != other.nics.size()) {
      return false;
    }
    for (int a = 0; a < rows.size(); a++) {
      for (int b = 0; b < gpus.size() + nics.size(); b++) {
        boolean hidden = ignoresNvLinks() && other.cell(a, b).startsWith("NV");
        if (!hidden && !cell(a, b).equals(other.cell(a, b))) {
          return false;
        }
      }
    }
    return true;
  }

  List<List<String>> cells() {
    return rows.stream().map(Row::cells).toList();
  }
}
