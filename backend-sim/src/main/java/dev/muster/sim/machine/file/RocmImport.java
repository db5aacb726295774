package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.PciePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads the output of {@code rocm-smi --showtopo}. */
final class RocmImport {
  private static final String LINKS = "Link Type between two GPUs";
  private static final String ACCESS = "Link accessibility between two GPUs";
  private static final Pattern NUMA_NODE =
      Pattern.compile("GPU\\[([0-9]{1,6})]\\s*+:.{0,20}Numa (Node|Affinity): (-1|[0-9]{1,3})\\b");

  private final Paste paste;

  private RocmImport(Paste paste) {
    this.paste = paste;
  }

  static boolean recognises(Paste paste) {
    return paste.source().text().contains(LINKS);
  }

  static Described read(Paste paste, List<PeerTable> others) {
    return new RocmImport(paste).describe(others);
  }

  private Described describe(List<PeerTable> others) {
    SmiTable links = table(LINKS, Map.of("XGMI", "XGMI", "PCIE", "PCIE")).orElseThrow();
    List<PeerTable> peers = new ArrayList<>(others);
    table(ACCESS, Map.of("TRUE", "OK", "FALSE", "NS")).map(PeerTable::new).ifPresent(peers::add);
    Map<Integer, Integer> nodes = numaNodes();
    List<Gpu> gpus =
        IntStream.range(0, links.gpus().size())
            .mapToObj(n -> Gpu.numbered(n).withNvmlIndex(links.nvmlIndex(n)))
            .map(gpu -> gpu.withNumaNode(nodes.getOrDefault(gpu.nvmlIndex(), 0)))
            .toList();
    Matrix<Connection> connections =
        Matrix.of(
            gpus.size(),
            (a, b) -> {
              PciePath path = LinkWords.likelyPath(gpus.get(a), gpus.get(b));
              return a.equals(b)
                  ? Connection.SELF
                  : Connection.of(links.cell(a, b).equals("XGMI") ? 1 : 0, path);
            });
    return new Hardware(
            paste.source().stem(),
            gpus.stream().map(gpu -> NumaNode.of(gpu.numaNode(), List.of())).toList(),
            gpus,
            connections,
            false,
            List.of(),
            Optional.empty(),
            List.of(
                Hardware.AMD_ASSUMED,
                Hardware.MODEL_ASSUMED,
                "The number of xGMI links between two GPUs is not stated: one is assumed."))
        .describe(peers);
  }

  private Map<Integer, Integer> numaNodes() {
    Map<Integer, Integer> nodes = new HashMap<>();
    for (int line = 1; line <= paste.lines().size(); line++) {
      Matcher node = NUMA_NODE.matcher(paste.line(line));
      if (node.find()) {
        paste.markRead(line, line);
        nodes.putIfAbsent(
            Integer.parseInt(node.group(1)), Math.max(0, Integer.parseInt(node.group(3))));
      }
    }
    return nodes;
  }

  /** The table under a title, with each cell off the diagonal translated by {@code words}. */
  private Optional<SmiTable> table(String title, Map<String, String> words) {
    int[] titles =
        IntStream.rangeClosed(1, paste.lines().size())
            .filter(line -> paste.line(line).contains(title))
            .toArray();
    if (titles.length == 0) {
      return Optional.empty();
    } else if (titles.length > 1) {
      throw paste.source().error(titles[1], "this table comes twice. Keep one machine in a file.");
    }
    Line header = after(titles[0]);
    List<String> labels =
        IntStream.range(0, header.size()).filter(header::isGpu).mapToObj(header::upper).toList();
    if (labels.size() > Machine.MAX_GPUS) {
      throw paste.source().tooManyGpus(header.number());
    } else if (labels.isEmpty() || labels.stream().distinct().count() < labels.size()) {
      throw damaged(header, "the header must name each GPU once");
    }
    List<SmiTable.Row> rows = new ArrayList<>();
    Line line = header;
    for (String label : labels) {
      line = after(line.number());
      int start = line.placeOf(label) + 1;
      if (start == 0 || line.size() - start != labels.size()) {
        throw damaged(line, "the row of " + label + " is missing or cut off");
      }
      List<String> cells = new ArrayList<>();
      for (int column = 0; column < labels.size(); column++) {
        String cell = column == rows.size() ? "X" : words.get(line.upper(start + column));
        if (cell == null) {
          throw damaged(line, Source.quote(line.upper(start + column)) + " does not belong here");
        } else if (column < rows.size()
            && !cell.equals(rows.get(column).cells().get(rows.size()))) {
          throw damaged(line, "the table is asymmetric");
        }
        cells.add(cell);
      }
      rows.add(new SmiTable.Row(line.number(), cells, List.of()));
    }
    paste.markRead(titles[0], line.number());
    return Optional.of(
        new SmiTable(paste.source(), header.number(), "", labels, List.of(), 0, rows));
  }

  private Line after(int line) {
    return paste.nextWithWords(line + 1).orElseGet(() -> Line.of(line, ""));
  }

  private MachineFileException damaged(Line line, String problem) {
    return paste
        .source()
        .error(line.number(), problem + ". Paste all of `rocm-smi --showtopo`, unedited.");
  }
}
