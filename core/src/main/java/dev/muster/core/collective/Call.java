package dev.muster.core.collective;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import java.util.List;

/**
 * A stream operation whose arguments are good. {@link dev.muster.StreamOperations} says what each
 * means. An operand that only the root uses is {@link Operand#NONE} on other ranks.
 */
public sealed interface Call {
  /** A broadcast. */
  record Broadcast(Operand send, Operand receive, long count, DataType type, int root)
      implements Call {}

  /** A reduction to one rank. */
  record Reduce(Operand send, Operand receive, long count, DataType type, ReduceOp op, int root)
      implements Call {}

  /** An all-reduce. */
  record AllReduce(Operand send, Operand receive, long count, DataType type, ReduceOp op)
      implements Call {}

  /** An all-gather of {@code count} elements from each rank. */
  record AllGather(Operand send, Operand receive, long count, DataType type) implements Call {}

  /** A reduce-scatter of {@code count} elements to each rank. */
  record ReduceScatter(Operand send, Operand receive, long count, DataType type, ReduceOp op)
      implements Call {}

  /** An all-to-all of {@code count} elements between each pair. */
  record AllToAll(Operand send, Operand receive, long count, DataType type) implements Call {}

  /** Sends and receives, which involve only the ranks that they name. */
  record Transfers(List<Transfer> transfers) implements Call {}
}
