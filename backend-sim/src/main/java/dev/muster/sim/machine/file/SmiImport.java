package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.PciePath;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Turns the matrices of {@code nvidia-smi topo} into hardware. */
final class SmiImport {
  /** No GPU so far has more NVLinks, so a matrix that needs more must have switches. */
  private static final int MOST_NVLINKS = 18;

  private static final String GPUS_ASSUMED =
      "The GPUs' model is not stated: each is given 16 GiB, compute capability 8.0, and a CUDA ordinal in the matrix's order.";

  private SmiImport() {}

  static Hardware read(List<SmiTable> tables) {
    List<SmiTable> matrices = tables.stream().filter(table -> !table.isPeerTable()).toList();
    if (matrices.isEmpty()) {
      return fromPeerAccessAlone(tables);
    }
    SmiTable table = matrices.getFirst();
    for (SmiTable other : matrices) {
      if (!other.cells().equals(table.cells())) {
        throw table
            .source()
            .error(
                other.line(),
                "this matrix differs from the one at line "
                    + table.line()
                    + ". Keep one machine in a file.");
      }
    }
    return fromMatrix(table);
  }

  private static Hardware fromMatrix(SmiTable table) {
    List<String> assumed = new ArrayList<>(List.of(GPUS_ASSUMED));
    List<NumaNode> nodes = nodes(table, assumed);
    List<Gpu> gpus =
        IntStream.range(0, nodes.size())
            .mapToObj(n -> gpu(table, n).withNumaNode(nodes.get(n).id()))
            .toList();
    Matrix<Connection> connections =
        Matrix.of(
            gpus.size(),
            (a, b) ->
                LinkWords.connection(
                        table.cell(a, b), LinkWords.likelyPath(gpus.get(a), gpus.get(b)))
                    .orElseThrow());
    boolean nvSwitch = needsSwitches(connections);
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
    return new Hardware(
        table.source().stem(), 1, nodes, gpus, connections, nvSwitch, nics, assumed);
  }

  private static Gpu gpu(SmiTable table, int row) {
    return Gpu.numbered(row).withNvmlIndex(table.nvmlIndex(row));
  }

  private static boolean needsSwitches(Matrix<Connection> connections) {
    Set<Integer> counts = new HashSet<>();
    connections
        .rows()
        .forEach(
            row ->
                row.stream()
                    .filter(link -> !link.equals(Connection.SELF))
                    .forEach(link -> counts.add(link.nvLinks())));
    return counts.size() == 1 && counts.iterator().next() * (connections.size() - 1) > MOST_NVLINKS;
  }

  /** Each GPU's NUMA node. Old drivers print only CPUs, and containers may leave either blank. */
  private static List<NumaNode> nodes(SmiTable table, List<String> assumed) {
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

  private static Hardware fromPeerAccessAlone(List<SmiTable> tables) {
    SmiTable first = tables.getFirst();
    int count = first.gpus().size();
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
                    : new Connection(
                        nvLink.isPresent() && nvLink.get().isOk(a, b) ? 1 : 0, PciePath.PHB));
    String links =
        "The links are not stated: each is taken to be PHB"
            + (nvLink.isPresent() ? ", or NV1 where NVLink is OK" : "");
    return new Hardware(
        first.source().stem(),
        1,
        List.of(new NumaNode(0, List.of())),
        IntStream.range(0, count).mapToObj(n -> gpu(first, n)).toList(),
        connections,
        false,
        List.of(),
        List.of(GPUS_ASSUMED, links + ". The output of `nvidia-smi topo -m` would settle it."));
  }
}
