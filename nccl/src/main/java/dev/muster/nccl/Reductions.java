package dev.muster.nccl;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** The meanings of {@code ncclRedOp_t} on one communicator. */
final class Reductions {
  /** One way to reduce, in each collective that does. */
  interface Reduction {
    void allReduce(
        Communicator rank, long send, long receive, long count, DataType type, long stream);

    void reduce(
        Communicator rank,
        long send,
        long receive,
        long count,
        DataType type,
        int root,
        long stream);

    void reduceScatter(
        Communicator rank, long send, long receive, long count, DataType type, long stream);
  }

  private record BuiltIn(ReduceOp op) implements Reduction {
    @Override
    public void allReduce(
        Communicator rank, long send, long receive, long count, DataType type, long stream) {
      rank.allReduce(send, receive, count, type, op, stream);
    }

    @Override
    public void reduce(
        Communicator rank,
        long send,
        long receive,
        long count,
        DataType type,
        int root,
        long stream) {
      rank.reduce(send, receive, count, type, op, root, stream);
    }

    @Override
    public void reduceScatter(
        Communicator rank, long send, long receive, long count, DataType type, long stream) {
      rank.reduceScatter(send, receive, count, type, op, stream);
    }
  }

  private record Scaled(PreMulSum op, DataType type) implements Reduction {
    @Override
    public void allReduce(
        Communicator rank, long send, long receive, long count, DataType type, long stream) {
      rank.allReduce(send, receive, count, type, op, stream);
    }

    @Override
    public void reduce(
        Communicator rank,
        long send,
        long receive,
        long count,
        DataType type,
        int root,
        long stream) {
      rank.reduce(send, receive, count, type, op, root, stream);
    }

    @Override
    public void reduceScatter(
        Communicator rank, long send, long receive, long count, DataType type, long stream) {
      rank.reduceScatter(send, receive, count, type, op, stream);
    }
  }

  private static final int ON_DEVICE = 0;
  private static final int IMMEDIATE = 1;

  /** By NCCL's numbers. */
  private static final List<BuiltIn> BUILT_IN =
      Stream.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MAX, ReduceOp.MIN, ReduceOp.AVERAGE)
          .map(BuiltIn::new)
          .toList();

  /** Counts for the process, so that another communicator's number is unknown here. */
  private static final AtomicInteger CREATED = new AtomicInteger();

  private final Map<Integer, Scaled> created = new ConcurrentHashMap<>();

  Reduction get(int op, DataType type) {
    if (op >= 0 && op < BUILT_IN.size()) {
      return BUILT_IN.get(op);
    }
    Scaled scaled = created.get(op);
    if (scaled == null) {
      throw unknown(op);
    } else if (scaled.type != type) {
      throw Errors.argument(
          "the reduction was made for " + scaled.type + ", and the data is " + type,
          "Make one for each type.");
    }
    return scaled;
  }

  int create(long factor, DataType type, int residence) {
    PreMulSum sum =
        switch (residence) {
          case ON_DEVICE -> new PreMulSum.At(factor);
          case IMMEDIATE -> new PreMulSum.Immediate(Pointers.getBits(factor, type.bytes()));
          default ->
              throw Errors.argument(
                  "there is no residence " + residence, "Pass an ncclScalarResidence_t.");
        };
    int first = BUILT_IN.size();
    int op = first + Math.floorMod(CREATED.getAndIncrement(), Integer.MAX_VALUE - first);
    created.put(op, new Scaled(sum, type));
    return op;
  }

  void destroy(int op) {
    if (created.remove(op) == null) {
      throw unknown(op);
    }
  }

  private static MusterException unknown(int op) {
    return Errors.argument(
        "reduction " + op + " was not made for this communicator, or has been destroyed",
        "Pass one from ncclRedOpCreatePreMulSum.");
  }
}
