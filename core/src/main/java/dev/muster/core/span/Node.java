package dev.muster.core.span;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.collective.Call;
import dev.muster.core.collective.NodeCollectives;
import dev.muster.platform.Step;
import java.util.List;

/** The rank's own node, during one operation of the whole communicator. */
record Node(NodeCollectives collectives, int size, int signature, long stream) {
  /** Ranks that differ in the whole operation fail here, even if its parts look alike. */
  void enqueue(Call call) {
    collectives.enqueuePart(call, signature, stream);
  }

  void run(List<Step> steps) {
    if (!steps.isEmpty()) {
      collectives.local(steps, stream);
    }
  }

  void copy(long to, long from, long bytes) {
    run(bytes == 0 || to == from ? List.of() : List.of(new Step.Copy(to, from, bytes)));
  }

  /** Combines sources, or with one of them only converts and divides. */
  void reduce(
      long to,
      List<Long> from,
      long count,
      DataType source,
      DataType target,
      ReduceOp op,
      int divisor) {
    run(
        count == 0
            ? List.of()
            : List.of(new Step.Reduce(List.of(to), from, count, source, target, op, divisor)));
  }
}
