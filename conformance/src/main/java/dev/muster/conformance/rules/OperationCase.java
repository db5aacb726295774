package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import java.io.Serializable;
import java.util.List;
import java.util.function.IntToLongFunction;

/**
 * One stream operation, with its inputs and what it should leave in memory.
 *
 * @param skew how many elements its operands lie past an aligned address
 * @param factor where a pre-multiplied sum has its factor
 */
public record OperationCase(
    Operation operation,
    DataType type,
    ReduceOp op,
    int count,
    int root,
    boolean inPlace,
    int skew,
    Factor factor)
    implements Serializable {
  /** A shift passes a block to the next rank and another to the previous one, in one exchange. */
  public enum Operation {
    BROADCAST,
    REDUCE,
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    SHIFT;

    boolean reduces() {
      return this == REDUCE || this == ALL_REDUCE || this == REDUCE_SCATTER;
    }
  }

  /** The kinds of {@link PreMulSum}. */
  public enum Factor {
    NONE,
    IMMEDIATE,
    IN_MEMORY
  }

  /** Elements repeat after this prime, so that the reference is cheap for any count. */
  private static final int PERIOD = 127;

  /** The bytes that it takes, a multiple of 16, with a margin that must stay untouched. */
  int footprint(int ranks) {
    return room(sentBlocks(ranks)) + room(receivedBlocks(ranks));
  }

  /** Writes a rank's input into an image of its memory, in which this starts {@code at}. */
  void prepare(byte[] image, int at, int rank, int ranks) {
    lay(image, at + send(rank, ranks), sentBlocks(ranks) * count, 0, inputOf(rank));
    if (factor == Factor.IN_MEMORY) {
      lay(image, at + factorAt(ranks), 1, 0, _ -> Reference.factor(type, rank));
    }
  }

  /** Writes into the image what the operation should. */
  void expect(byte[] image, int at, int rank, int ranks) {
    IntToLongFunction result =
        index ->
            factor == Factor.NONE
                ? Reference.result(type, op, ranks, index)
                : Reference.preMultipliedSum(type, ranks, index);
    for (int block = 0; block < receivedBlocks(ranks); block++) {
      int to = at + receive(rank, ranks) + block * bytes();
      switch (operation) {
        case BROADCAST -> lay(image, to, count, 0, inputOf(root));
        case REDUCE -> lay(image, to, rank == root ? count : 0, 0, result);
        case ALL_REDUCE -> lay(image, to, count, 0, result);
        case ALL_GATHER -> lay(image, to, count, 0, inputOf(block));
        case REDUCE_SCATTER -> lay(image, to, count, rank * count, result);
        case ALL_TO_ALL -> lay(image, to, count, rank * count, inputOf(block));
        case GATHER -> lay(image, to, rank == root ? count : 0, 0, inputOf(block));
        case SCATTER -> lay(image, to, count, rank * count, inputOf(root));
        case SHIFT ->
            lay(
                image,
                to,
                count,
                block * count,
                inputOf(Math.floorMod(rank + 2 * block - 1, ranks)));
      }
    }
  }

  void enqueue(Communicator comm, long start, long stream) {
    int rank = comm.rank();
    long send = start + send(rank, comm.size());
    long receive = start + receive(rank, comm.size());
    if (factor != Factor.NONE) {
      PreMulSum sum =
          factor == Factor.IMMEDIATE
              ? new PreMulSum.Immediate(Reference.factor(type, rank))
              : new PreMulSum.At(start + factorAt(comm.size()));
      switch (operation) {
        case REDUCE -> comm.reduce(send, receive, count, type, sum, root, stream);
        case ALL_REDUCE -> comm.allReduce(send, receive, count, type, sum, stream);
        default -> comm.reduceScatter(send, receive, count, type, sum, stream);
      }
      return;
    }
    int next = (rank + 1) % comm.size();
    int previous = Math.floorMod(rank - 1, comm.size());
    switch (operation) {
      case BROADCAST -> comm.broadcast(rank == root ? send : 0, receive, count, type, root, stream);
      case REDUCE -> comm.reduce(send, rank == root ? receive : 0, count, type, op, root, stream);
      case ALL_REDUCE -> comm.allReduce(send, receive, count, type, op, stream);
      case ALL_GATHER -> comm.allGather(send, receive, count, type, stream);
      case REDUCE_SCATTER -> comm.reduceScatter(send, receive, count, type, op, stream);
      case ALL_TO_ALL -> comm.allToAll(send, receive, count, type, stream);
      case GATHER -> comm.gather(send, rank == root ? receive : 0, count, type, root, stream);
      case SCATTER -> comm.scatter(rank == root ? send : 0, receive, count, type, root, stream);
      case SHIFT ->
          comm.exchange(
              List.of(
                  Transfer.send(send, count, type, next),
                  Transfer.send(send + bytes(), count, type, previous),
                  Transfer.receive(receive, count, type, previous),
                  Transfer.receive(receive + bytes(), count, type, next)),
              stream);
    }
  }

  /** In the margin at the end. */
  private int factorAt(int ranks) {
    return footprint(ranks) - Long.BYTES;
  }

  private boolean gathers() {
    return operation == Operation.ALL_GATHER || operation == Operation.GATHER;
  }

  private boolean scatters() {
    return operation == Operation.REDUCE_SCATTER || operation == Operation.SCATTER;
  }

  private int send(int rank, int ranks) {
    return inPlace && gathers() ? receive(rank, ranks) + rank * bytes() : skew * type.bytes();
  }

  private int receive(int rank, int ranks) {
    if (!inPlace || gathers() || operation == Operation.SHIFT) {
      return room(sentBlocks(ranks)) + skew * type.bytes();
    }
    return send(rank, ranks) + (scatters() ? rank * bytes() : 0);
  }

  private int sentBlocks(int ranks) {
    return gathers() ? 1 : scatters() ? ranks : receivedBlocks(ranks);
  }

  private int receivedBlocks(int ranks) {
    return switch (operation) {
      case ALL_GATHER, GATHER, ALL_TO_ALL -> ranks;
      case SHIFT -> 2;
      default -> 1;
    };
  }

  private int bytes() {
    return count * type.bytes();
  }

  private int room(int blocks) {
    return (blocks * bytes() + skew * type.bytes()) / 16 * 16 + 32;
  }

  private IntToLongFunction inputOf(int rank) {
    return index -> Reference.input(type, op, rank, index);
  }

  private void lay(byte[] image, int at, int elements, int first, IntToLongFunction bits) {
    int size = type.bytes();
    for (int i = 0; i < Math.min(elements, PERIOD); i++) {
      long element = bits.applyAsLong((first + i) % PERIOD);
      for (int b = 0; b < size; b++) {
        image[at + i * size + b] = (byte) (element >> (Byte.SIZE * b));
      }
    }
    for (int done = PERIOD; done < elements; done *= 2) {
      System.arraycopy(image, at, image, at + done * size, Math.min(done, elements - done) * size);
    }
  }
}
