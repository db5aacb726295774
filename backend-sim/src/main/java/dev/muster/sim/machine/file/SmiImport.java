package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.PciePath;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Turns a paste of {@code nvidia-smi}'s output into a machine. */
final class SmiImport {
  /** No GPU so far has more NVLinks, so a matrix that needs more must have switches. */
  private static final int MOST_NVLINKS = 18;

  private final Paste paste;
  private final List<SmiTable> tables;
  private final SmiDetails details;
  private final Set<String> assumed = new LinkedHashSet<>();

  private SmiImport(Paste paste) {
    this.paste = paste;
    this.tables = SmiTables.find(paste);
    this.details = SmiDetails.read(paste);
  }

  /** The machine, if the paste shows any GPU. */
  static Optional<Described> read(Paste paste, List<PeerTable> others) {
    SmiImport reader = new SmiImport(paste);
    if (reader.tables.isEmpty() && reader.details.gpus().isEmpty()) {
      return Optional.empty();
    }
    try {
      return Optional.of(reader.describe(others));
    } catch (MachineFileException placed) {
      throw placed;
    } catch (IllegalArgumentException e) {
      throw paste.source().error(e.getMessage() + ". Keep one machine in a file, unedited.");
    }
  }

  private Described describe(List<PeerTable> others) {
    List<PeerTable> peers = new ArrayList<>(PeerTable.among(tables));
    peers.addAll(others);
    Described whole = matrix().map(this::fromMatrix).orElseGet(this::withoutMatrix).describe(peers);
    Machine machine = whole.machine();
    List<String> notes = new ArrayList<>(whole.assumptions());
    notes.addAll(leftOut(machine));
    for (int place = machine.gpus().size() - 1; place >= 0; place--) {
      machine = detailsOf(whole.machine().gpus().get(place).nvmlIndex()).sliced(machine, place);
    }
    return new Described(machine, notes);
  }

  private Optional<SmiTable> matrix() {
    List<SmiTable> matrices =
        tables.stream()
            .filter(table -> !table.isPeerTable())
            .sorted(Comparator.comparing(SmiTable::ignoresNvLinks))
            .toList();
    for (SmiTable other : matrices) {
      if (!other.agreesWith(matrices.getFirst())) {
        throw paste
            .source()
            .error(
                other.line(),
                "this matrix differs from the one at line %s. Keep one machine in a file."
                    .formatted(matrices.getFirst().line()));
      }
    }
    return matrices.stream().findFirst();
  }

  private Hardware fromMatrix(SmiTable table) {
    List<NumaNode> nodes = nodes(table);
    List<Gpu> gpus =
        IntStream.range(0, nodes.size())
            .mapToObj(n -> gpu(n, table.nvmlIndex(n)).withNumaNode(nodes.get(n).id()))
            .toList();
    Optional<SmiTable> paths =
        tables.stream().filter(each -> each.ignoresNvLinks() && !each.isPeerTable()).findFirst();
    Matrix<Connection> connections =
        Matrix.of(
            gpus.size(),
            (a, b) -> {
              PciePath path =
                  paths
                      .flatMap(pcie -> LinkWords.path(pcie.cell(a, b)))
                      .orElse(LinkWords.likelyPath(gpus.get(a), gpus.get(b)));
              return LinkWords.connection(table.cell(a, b), path).orElseThrow();
            });
    boolean nvSwitch = needsSwitches(gpus, connections);
    if (nvSwitch) {
      assumed.add(
          "The matrix has more NVLinks than a GPU does, so they are taken to go through NVSwitches.");
    }
    List<Nic> nics = new ArrayList<>();
    for (String name : table.nics()) {
      int column = gpus.size() + nics.size();
      nics.add(
          new Nic(
              name,
              table.rows().stream()
                  .map(row -> LinkWords.path(row.cells().get(column)).orElse(PciePath.PIX))
                  .toList()));
    }
    return hardware(nodes, gpus, connections, nvSwitch, nics);
  }

  private Hardware withoutMatrix() {
    List<Integer> indices =
        tables.isEmpty()
            ? List.copyOf(details.gpus().keySet())
            : IntStream.range(0, tables.getFirst().gpus().size())
                .mapToObj(tables.getFirst()::nvmlIndex)
                .toList();
    int count = indices.size();
    Optional<PeerTable> nvLink =
        PeerTable.among(tables).stream()
            .filter(
                peers ->
                    peers.table().capability().equals("n") && peers.table().gpus().size() == count)
            .findFirst();
    Matrix<Connection> connections =
        Matrix.of(
            count,
            (a, b) ->
                a.equals(b)
                    ? Connection.SELF
                    : Connection.of(
                        nvLink.isPresent() && nvLink.get().isOk(a, b) ? 1 : 0, PciePath.PHB));
    if (count > 1) {
      assumed.add(
          "The links are not stated: each is taken to be PHB"
              + (nvLink.isPresent() ? ", or NV1 where NVLink is OK" : "")
              + ". The output of `nvidia-smi topo -m` would settle it.");
    }
    List<Gpu> gpus = IntStream.range(0, count).mapToObj(n -> gpu(n, indices.get(n))).toList();
    return hardware(List.of(NumaNode.of(0, List.of())), gpus, connections, false, List.of());
  }

  private Hardware hardware(
      List<NumaNode> nodes,
      List<Gpu> gpus,
      Matrix<Connection> links,
      boolean nvSwitch,
      List<Nic> nics) {
    if (gpus.size() > 1) {
      assumed.add("CUDA ordinals are taken to follow nvidia-smi's order.");
    }
    return new Hardware(
        paste.source().stem(),
        nodes,
        gpus,
        links,
        nvSwitch,
        nics,
        details.driver(),
        List.copyOf(assumed));
  }

  private Gpu gpu(int place, int index) {
    return detailsOf(index).applyTo(Gpu.numbered(place).withNvmlIndex(index), assumed);
  }

  private SmiGpu detailsOf(int index) {
    return details.gpus().getOrDefault(index, new SmiGpu());
  }

  /**
   * Through switches, two GPUs have as many links as the poorer of them. A matrix of that kind must
   * have switches if a GPU would otherwise need more links than it has.
   */
  private boolean needsSwitches(List<Gpu> gpus, Matrix<Connection> connections) {
    List<IntSummaryStatistics> rows =
        connections.rows().stream()
            .map(row -> row.stream().mapToInt(Connection::nvLinks).summaryStatistics())
            .toList();
    boolean tooMany = false;
    for (int a = 0; a < gpus.size(); a++) {
      int has = detailsOf(gpus.get(a).nvmlIndex()).nvLinksUp().orElse(MOST_NVLINKS);
      tooMany |= rows.get(a).getSum() > Math.max(has, rows.get(a).getMax());
      for (int b = 0; b < a; b++) {
        if (connections.at(a, b).nvLinks()
            != Math.min(rows.get(a).getMax(), rows.get(b).getMax())) {
          return false;
        }
      }
    }
    return tooMany;
  }

  /** What other commands said that the matrix has no place for. */
  private List<String> leftOut(Machine machine) {
    List<Integer> indices = machine.gpus().stream().map(Gpu::nvmlIndex).toList();
    List<String> notes = new ArrayList<>();
    details
        .gpus()
        .forEach(
            (index, gpu) -> {
              int place = indices.indexOf(index);
              if (place < 0) {
                String lost = gpu.isLost() ? " has fallen off the bus and" : "";
                notes.add("GPU " + index + lost + " is not in the matrix, so it is left out.");
                return;
              }
              int wired = machine.nvLinks(place).size();
              if (gpu.nvLinksUp().orElse(wired) != wired) {
                notes.add(
                    "GPU %s lists %s NVLinks that are up, but is given the %s that a matrix shows."
                        .formatted(index, gpu.nvLinksUp().getAsInt(), wired));
              }
            });
    return notes;
  }

  /** Each GPU's NUMA node. Old drivers print only CPUs, and containers may leave either blank. */
  private List<NumaNode> nodes(SmiTable table) {
    List<Affinity> affinities = table.rows().stream().map(row -> affinity(table, row)).toList();
    Map<List<Integer>, Integer> nodeOfCpus = new HashMap<>();
    BitSet used = new BitSet();
    for (Affinity affinity : affinities) {
      affinity
          .node()
          .ifPresent(
              node -> {
                nodeOfCpus.putIfAbsent(affinity.cpus(), node);
                used.set(node);
              });
    }
    if (affinities.stream().anyMatch(affinity -> affinity.node().isEmpty())) {
      assumed.add(
          "NUMA nodes are not stated for every GPU: those with the same CPUs are taken to share one.");
    }
    List<NumaNode> nodes = new ArrayList<>();
    for (Affinity affinity : affinities) {
      int node =
          affinity
              .node()
              .orElseGet(
                  () -> nodeOfCpus.computeIfAbsent(affinity.cpus(), _ -> used.nextClearBit(0)));
      used.set(node);
      nodes.add(new NumaNode(node, affinity.cpus()));
    }
    return nodes;
  }

  private record Affinity(List<Integer> cpus, Optional<Integer> node) {}

  private static Affinity affinity(SmiTable table, SmiTable.Row row) {
    List<String> values =
        row.rest().stream()
            .limit(table.extraColumns())
            .map(Line.Word::text)
            .takeWhile(word -> word.equalsIgnoreCase("N/A") || Character.isDigit(word.charAt(0)))
            .collect(Collectors.toCollection(ArrayList::new));
    if (!values.isEmpty() && values.size() < table.extraColumns()) {
      boolean loneNumber = values.getFirst().matches("[0-9]+");
      if (row.rest().getFirst().afterBlankColumn() || loneNumber) {
        values.addFirst("N/A");
      }
    }
    List<Integer> cpus = numbers(table, row, values, 0);
    Optional<Integer> node = numbers(table, row, values, 1).stream().findFirst();
    if (node.orElse(0) > NumaNode.MAX_ID) {
      throw table
          .source()
          .error(
              row.line(), node.get() + " is too large for a NUMA node. Paste the output unedited.");
    }
    return new Affinity(cpus, node);
  }

  private static List<Integer> numbers(
      SmiTable table, SmiTable.Row row, List<String> values, int column) {
    if (column >= values.size() || values.get(column).equalsIgnoreCase("N/A")) {
      return List.of();
    }
    try {
      return NumberList.parse(values.get(column));
    } catch (IllegalArgumentException e) {
      throw table
          .source()
          .error(
              row.line(),
              "the affinity "
                  + Source.quote(values.get(column))
                  + " is wrong or cut off: "
                  + e.getMessage()
                  + ". Paste the whole output.");
    }
  }
}
