package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.harness.Rank;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/**
 * Exercises that lie side by side in one piece of memory, and are enqueued with no wait between.
 */
public record OperationBatch(List<OperationCase> operations) implements Serializable {
  /**
   * Every operation on one type, with counts of about so many bytes and all else by the seed. Each
   * sum also comes pre-multiplied.
   */
  public static OperationBatch of(
      DataType type, List<ReduceOp> ops, int ranks, int leastBytes, int mostBytes, long seed) {
    SplittableRandom random = new SplittableRandom(seed ^ type.name().hashCode());
    List<OperationCase> operations = new ArrayList<>();
    for (OperationCase.Operation operation : OperationCase.Operation.values()) {
      for (ReduceOp op : operation.reduces() ? ops : List.of(ReduceOp.SUM)) {
        List<OperationCase.Factor> factors = new ArrayList<>(List.of(OperationCase.Factor.NONE));
        if (operation.reduces() && op == ReduceOp.SUM) {
          factors.add(
              random.nextBoolean()
                  ? OperationCase.Factor.IMMEDIATE
                  : OperationCase.Factor.IN_MEMORY);
        }
        for (OperationCase.Factor factor : factors) {
          int count = random.nextInt(leastBytes, mostBytes + 1) / type.bytes();
          int skew = random.nextBoolean() ? 0 : random.nextInt(16);
          operations.add(
              new OperationCase(
                  operation,
                  type,
                  op,
                  count,
                  random.nextInt(ranks),
                  random.nextBoolean(),
                  skew,
                  factor));
        }
      }
    }
    Collections.shuffle(operations, random);
    return new OperationBatch(operations);
  }

  /** A rank's memory beforehand. */
  public byte[] input(int rank, int ranks) {
    byte[] image = new byte[operations.stream().mapToInt(each -> each.footprint(ranks)).sum()];
    Arrays.fill(image, (byte) (0xa0 + rank));
    int at = 0;
    for (OperationCase operation : operations) {
      operation.prepare(image, at, rank, ranks);
      at += operation.footprint(ranks);
    }
    return image;
  }

  /** Enqueues all, in memory that starts at this address. */
  public void enqueue(Communicator comm, long address, long stream) {
    long at = address;
    for (OperationCase operation : operations) {
      operation.enqueue(comm, at, stream);
      at += operation.footprint(comm.size());
    }
  }

  /** Checks every byte of a rank's memory afterwards. */
  public void check(byte[] actual, int rank, int ranks) {
    byte[] expected = input(rank, ranks);
    int at = 0;
    for (OperationCase operation : operations) {
      operation.expect(expected, at, rank, ranks);
      int end = at + operation.footprint(ranks);
      int wrong = Arrays.mismatch(actual, at, end, expected, at, end);
      if (wrong >= 0) {
        throw new AssertionError(
            "byte %d on rank %d is 0x%02x, not 0x%02x, after %s"
                .formatted(wrong, rank, actual[at + wrong], expected[at + wrong], operation));
      }
      at = end;
    }
  }

  /** Allocates a buffer with this rank's input. */
  public Buffer allocate(Communicator comm) {
    byte[] image = input(comm.rank(), comm.size());
    Buffer buffer = comm.allocate(image.length);
    buffer.write(0, MemorySegment.ofArray(image));
    return buffer;
  }

  /** Awaits the communicator's stream, and checks such a buffer. */
  public void check(Communicator comm, Buffer buffer) {
    comm.await(comm.stream());
    byte[] image = new byte[(int) buffer.size()];
    buffer.read(0, MemorySegment.ofArray(image));
    check(image, comm.rank(), comm.size());
  }

  /** Runs and checks it, in a buffer or in memory that is not Muster's. */
  void run(Rank rank, Communicator comm, boolean inBuffer) {
    byte[] image = input(comm.rank(), comm.size());
    Consumer<Long> work =
        address -> {
          enqueue(comm, address, comm.stream());
          comm.await(comm.stream());
        };
    if (inBuffer) {
      DataRules.inBuffer(comm, MemorySegment.ofArray(image), work);
    } else {
      DataRules.inForeignMemory(rank, MemorySegment.ofArray(image), work);
    }
    check(image, comm.rank(), comm.size());
  }
}
