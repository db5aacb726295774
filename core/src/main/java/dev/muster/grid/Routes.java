package dev.muster.grid;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.Window;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * How each face travels.
 *
 * @param puts the faces that this rank copies into its neighbours' segments
 * @param signallers the rank behind each face that is copied into this rank's
 * @param transfers the rest, for even exchanges and for odd ones
 */
record Routes(List<Put> puts, List<Integer> signallers, List<List<Transfer>> transfers) {
  record Put(Face face, int rank) {}

  /** One GPU may reach another that cannot reach it, so each sender says which way it takes. */
  static Routes agree(Grid grid, Window window, Slots slots) {
    Communicator comm = grid.communicator();
    List<Face> faces = grid.faces().stream().filter(face -> slots.bytes(face) > 0).toList();
    BitSet reached = new BitSet();
    for (int i = 0; i < faces.size(); i++) {
      reached.set(i, window.address(grid.neighbour(faces.get(i))).isPresent());
    }
    int stranded = faces.size();
    reached.set(
        stranded,
        reached.cardinality() < faces.size()
            && comm.device().isPresent()
            && !window.kind().isOnDevice());
    List<BitSet> all = comm.allGather(reached.toByteArray()).stream().map(BitSet::valueOf).toList();
    for (int rank = 0; rank < all.size(); rank++) {
      if (all.get(rank).get(stranded)) {
        throw Problems.misuse(
            Result.INVALID_ARGUMENT,
            "rank "
                + rank
                + " is on a GPU, and cannot send to other nodes from a window in host memory",
            "Use a device window, with only GPU ranks in that node, or use CPU ranks.");
      }
    }
    return of(grid, faces, all, window.address(comm.rank()).orElseThrow(), slots);
  }

  boolean needsTransfers() {
    return !transfers.getFirst().isEmpty();
  }

  /**
   * Receives are in the order of the senders' faces, since on an axis of 2 both come from one rank.
   */
  private static Routes of(
      Grid grid, List<Face> faces, List<BitSet> reached, long segment, Slots slots) {
    List<Put> puts = new ArrayList<>();
    List<Integer> signallers = new ArrayList<>();
    List<List<Transfer>> transfers = List.of(new ArrayList<>(), new ArrayList<>());
    for (int i = 0; i < faces.size(); i++) {
      Face face = faces.get(i);
      int to = grid.neighbour(face);
      int from = grid.neighbour(face.opposite());
      if (reached.get(grid.communicator().rank()).get(i)) {
        puts.add(new Put(face, to));
      } else {
        Transfer send =
            Transfer.send(segment + slots.outgoing(face), slots.bytes(face), DataType.UINT8, to);
        transfers.forEach(list -> list.add(send));
      }
      if (reached.get(from).get(i)) {
        signallers.add(from);
      } else {
        for (int turn = 0; turn < transfers.size(); turn++) {
          transfers
              .get(turn)
              .add(
                  Transfer.receive(
                      segment + slots.incoming(face.opposite(), turn),
                      slots.bytes(face),
                      DataType.UINT8,
                      from));
        }
      }
    }
    return new Routes(puts, signallers, transfers);
  }
}
