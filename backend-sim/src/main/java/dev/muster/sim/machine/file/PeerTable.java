package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.Wiring;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a matrix of {@code nvidia-smi topo -p2p} says of peer access. */
record PeerTable(SmiTable table) {
  static List<PeerTable> among(List<SmiTable> tables) {
    return tables.stream().filter(SmiTable::isPeerTable).map(PeerTable::new).toList();
  }

  /** The machine with peer access as these tables have it, and as before where they do not say. */
  static Described apply(List<PeerTable> tables, Described described) {
    if (tables.isEmpty()) {
      return described;
    }
    Machine machine = described.machine();
    tables.forEach(table -> table.checkSize(machine));
    List<Integer> indices =
        machine.gpus().stream().map(Gpu::nvmlIndex).distinct().sorted().toList();
    int[] row = machine.gpus().stream().mapToInt(gpu -> indices.indexOf(gpu.nvmlIndex())).toArray();
    Wiring wiring = machine.wiring();
    Matrix<PeerAccess> access =
        Matrix.of(
            row.length,
            (a, b) ->
                row[a] == row[b]
                    ? wiring.peerAccess().at(a, b)
                    : verdict(tables, row[a], row[b], wiring.connections().at(a, b))
                        .orElse(wiring.peerAccess().at(a, b)));
    List<String> assumptions = new ArrayList<>(described.assumptions());
    if (tables.stream()
        .anyMatch(peers -> peers.table.cells().stream().anyMatch(cells -> cells.contains("U")))) {
      assumptions.add("Where peer access is unknown (U), there is taken to be none.");
    }
    return new Described(machine.withWiring(old -> old.withPeerAccess(access)), assumptions);
  }

  /**
   * Reads and writes decide. A table of NVLink, PCIe or atomics tells of one way only, so its OK is
   * enough, while its refusal counts only if the pair has no other way.
   */
  static Optional<PeerAccess> verdict(List<PeerTable> tables, int a, int b, Connection connection) {
    List<PeerTable> deciding = tables.stream().filter(PeerTable::decides).toList();
    if (!deciding.isEmpty()) {
      return Optional.of(
          deciding.stream().allMatch(t -> t.isOk(a, b)) ? PeerAccess.WORKS : PeerAccess.NONE);
    } else if (tables.stream().anyMatch(table -> table.isOk(a, b))) {
      return Optional.of(PeerAccess.WORKS);
    }
    boolean refusedOnPcie = tables.stream().anyMatch(peers -> peers.table.capability().equals("p"));
    return refusedOnPcie && connection.nvLinks() == 0
        ? Optional.of(PeerAccess.NONE)
        : Optional.empty();
  }

  private boolean decides() {
    return List.of("", "r", "w").contains(table.capability());
  }

  boolean isOk(int a, int b) {
    return table.cell(a, b).equals("OK");
  }

  void checkSize(Machine machine) {
    long gpus = machine.gpus().stream().map(Gpu::nvmlIndex).distinct().count();
    if (table.gpus().size() != gpus) {
      throw table
          .source()
          .error(
              table.line(),
              "this matrix of peer access has %s GPUs, but the machine has %s. Take both from one machine."
                  .formatted(table.gpus().size(), gpus));
    }
  }
}
