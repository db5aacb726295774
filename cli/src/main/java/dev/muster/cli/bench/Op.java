package dev.muster.cli.bench;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import java.util.List;
import java.util.stream.IntStream;

/** The operations that can be timed. They are out of place, reductions sum, and rank 0 is root. */
enum Op {
  ALL_REDUCE("allReduce"),
  REDUCE("reduce"),
  BROADCAST("broadcast"),
  ALL_GATHER("allGather"),
  REDUCE_SCATTER("reduceScatter"),
  ALL_TO_ALL("allToAll"),
  SEND_RECEIVE("sendReceive");

  private static final int ROOT = 0;

  /**
   * Some elements of a result, which are the sum of the inputs of a run of ranks.
   *
   * @param to the first element's place in the output
   * @param from its place in those inputs
   */
  record Part(long to, long from, long count, int firstRank, int ranks) {}

  private final String word;

  Op(String word) {
    this.word = word;
  }

  /** Whether the larger operand has a block for each rank. */
  boolean hasBlocks() {
    return this == ALL_GATHER || this == REDUCE_SCATTER || this == ALL_TO_ALL;
  }

  /** Makes one call, whose larger operand has this many elements, or a few less. */
  void call(Communicator on, long in, long out, long count, DataType type, long stream) {
    int ranks = on.size();
    switch (this) {
      case ALL_REDUCE -> on.allReduce(in, out, count, type, ReduceOp.SUM, stream);
      case REDUCE -> on.reduce(in, out, count, type, ReduceOp.SUM, ROOT, stream);
      case BROADCAST -> on.broadcast(in, out, count, type, ROOT, stream);
      case ALL_GATHER -> on.allGather(in, out, count / ranks, type, stream);
      case REDUCE_SCATTER -> on.reduceScatter(in, out, count / ranks, type, ReduceOp.SUM, stream);
      case ALL_TO_ALL -> on.allToAll(in, out, count / ranks, type, stream);
      case SEND_RECEIVE ->
          on.exchange(
              List.of(
                  Transfer.send(in, count, type, (on.rank() + 1) % ranks),
                  Transfer.receive(out, count, type, (on.rank() + ranks - 1) % ranks)),
              stream);
    }
  }

  /** What that call leaves in a rank's output. */
  List<Part> result(int rank, int ranks, long count) {
    long block = count / ranks;
    return switch (this) {
      case ALL_REDUCE -> List.of(new Part(0, 0, count, 0, ranks));
      case REDUCE -> rank == ROOT ? List.of(new Part(0, 0, count, 0, ranks)) : List.of();
      case BROADCAST -> List.of(new Part(0, 0, count, ROOT, 1));
      case ALL_GATHER -> fromEach(ranks, 0, block);
      case REDUCE_SCATTER -> List.of(new Part(0, rank * block, block, 0, ranks));
      case ALL_TO_ALL -> fromEach(ranks, rank * block, block);
      case SEND_RECEIVE -> List.of(new Part(0, 0, count, (rank + ranks - 1) % ranks, 1));
    };
  }

  private static List<Part> fromEach(int ranks, long from, long block) {
    return IntStream.range(0, ranks)
        .mapToObj(peer -> new Part(peer * block, from, block, peer, 1))
        .toList();
  }

  @Override
  public String toString() {
    return word;
  }
}
