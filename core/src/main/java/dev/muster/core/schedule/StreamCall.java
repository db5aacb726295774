package dev.muster.core.schedule;

import dev.muster.DataType;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A stream operation whose arguments are good. {@link dev.muster.StreamOperations} says what each
 * kind means.
 *
 * @param count the elements in one block
 * @param op {@code SUM} for kinds that only copy
 * @param root 0 for kinds that have none
 * @param scale this rank's factor, in a pre-multiplied sum
 * @param transfers those of an exchange
 */
public record StreamCall(
    Kind kind,
    long send,
    long receive,
    long count,
    DataType type,
    ReduceOp op,
    int root,
    @Nullable PreMulSum scale,
    List<Transfer> transfers) {

  /** The kinds of operation. */
  public enum Kind {
    BROADCAST("broadcast", "broadcasting"),
    REDUCE("reduce", "reducing"),
    ALL_REDUCE("all-reduce", "reducing"),
    ALL_GATHER("all-gather", "gathering"),
    REDUCE_SCATTER("reduce-scatter", "reducing"),
    ALL_TO_ALL("all-to-all", "exchanging blocks"),
    GATHER("gather", "gathering"),
    SCATTER("scatter", "scattering"),
    EXCHANGE("send or receive", "sending and receiving");

    /** What messages call it. */
    public final String noun;

    /** What messages say that a rank is doing in it. */
    public final String step;

    Kind(String noun, String step) {
      this.noun = noun;
      this.step = step;
    }

    public boolean hasRoot() {
      return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
    }

    public boolean reduces() {
      return this == REDUCE || this == ALL_REDUCE || this == REDUCE_SCATTER;
    }

    /** Whether the send operand has a block for each rank. */
    public boolean scatters() {
      return this == REDUCE_SCATTER || this == ALL_TO_ALL || this == SCATTER;
    }

    /** Whether the receive operand has. */
    public boolean gathers() {
      return this == ALL_GATHER || this == ALL_TO_ALL || this == GATHER;
    }
  }

  public static StreamCall of(List<Transfer> transfers) {
    return new StreamCall(Kind.EXCHANGE, 0, 0, 0, DataType.UINT8, ReduceOp.SUM, 0, null, transfers);
  }

  /** The size of one block. */
  public long blockBytes() {
    return count * type.bytes();
  }

  /** Whether a rank's send operand is used. */
  public boolean gives(int rank) {
    return rank == root || (kind != Kind.BROADCAST && kind != Kind.SCATTER);
  }

  /** Whether a rank's receive operand is used. */
  public boolean gets(int rank) {
    return rank == root || (kind != Kind.REDUCE && kind != Kind.GATHER);
  }

  public long sendBytes(int rank, int ranks) {
    return gives(rank) ? blockBytes() * (kind.scatters() ? ranks : 1) : 0;
  }

  public long receiveBytes(int rank, int ranks) {
    return gets(rank) ? blockBytes() * (kind.gathers() ? ranks : 1) : 0;
  }

  /** Where in the send operand the block for a rank starts. */
  long sendOffset(int to) {
    return kind.scatters() ? to * blockBytes() : 0;
  }

  /** Where in the receive operand the block from a rank starts. */
  long receiveOffset(int from) {
    return kind.gathers() ? from * blockBytes() : 0;
  }

  /** What a finished reduction is divided by. */
  int divisor(int ranks) {
    return op == ReduceOp.AVERAGE ? ranks : 1;
  }

  boolean needsWidePartials() {
    return signature().partialType() != type;
  }

  public Signature signature() {
    return new Signature(kind, count, type, op, scale != null, root);
  }

  /** The bytes that it moves, as NCCL's tests count them: those of the larger operand. */
  public long bytes(int ranks) {
    long bytes = blockBytes() * (kind.scatters() || kind.gathers() ? ranks : 1);
    for (int i = 0; i < transfers.size(); i++) {
      bytes += transfers.get(i).count() * transfers.get(i).type().bytes();
    }
    return bytes;
  }

  /** Such as {@code all-reduce of 1024 FLOAT32 by SUM}. */
  public String describe() {
    if (kind != Kind.EXCHANGE) {
      return signature().describe();
    }
    List<String> first = transfers.stream().limit(4).map(StreamCall::describe).toList();
    int more = transfers.size() - first.size();
    return String.join(" and ", first) + (more > 0 ? " and " + more + " more transfers" : "");
  }

  private static String describe(Transfer transfer) {
    boolean sends = transfer.direction() == Transfer.Direction.SEND;
    return (sends ? "send of " : "receive of ")
        + transfer.count()
        + " "
        + transfer.type()
        + (sends ? " to rank " : " from rank ")
        + transfer.peer();
  }
}
