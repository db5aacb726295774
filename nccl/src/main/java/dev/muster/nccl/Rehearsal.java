package dev.muster.nccl;

import dev.muster.Internal;
import dev.muster.UniqueId;
import java.lang.foreign.Arena;

/** Takes a program's first calls on CPU ranks, so that the start-up cache holds what they need. */
@Internal
public final class Rehearsal {
  private static final int RANKS = 2;
  private static final int FLOAT32 = 7;
  private static final int SUM = 0;

  private Rehearsal() {}

  /** Rehearses. The process can afterwards have only CPU ranks behind NCCL's interface. */
  public static void run() {
    var _ = Library.open(false);
    try (Arena arena = Arena.ofShared()) {
      long id = arena.allocate(UniqueId.BYTES).address();
      long comms = arena.allocate(RANKS * Long.BYTES).address();
      Exports.ncclGetUniqueId(id);
      Exports.ncclGroupStart();
      for (int rank = 0; rank < RANKS; rank++) {
        Exports.ncclCommInitRank(comms + (long) rank * Long.BYTES, RANKS, id, rank);
      }
      Exports.ncclGroupEnd();
      Exports.ncclGroupStart();
      for (int rank = 0; rank < RANKS; rank++) {
        long value = arena.allocate(Float.BYTES, Float.BYTES).address();
        Exports.ncclAllReduce(
            value, value, 1, FLOAT32, SUM, Pointers.getLong(comms + (long) rank * Long.BYTES), 0);
      }
      Exports.ncclGroupEnd();
      for (int rank = 0; rank < RANKS; rank++) {
        Exports.ncclCommDestroy(Pointers.getLong(comms + (long) rank * Long.BYTES));
      }
    }
  }
}
