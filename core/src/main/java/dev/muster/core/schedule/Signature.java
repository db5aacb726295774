package dev.muster.core.schedule;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import dev.muster.platform.Loop;
import java.util.List;
import java.util.Optional;

/**
 * All that ranks must agree on in a collective, or the two ends in a transfer. Every message
 * carries it whole, so a rank that meets another can name the field and both values.
 */
public record Signature(
    StreamCall.Kind kind, long count, DataType type, ReduceOp op, boolean scaled, int root) {

  static Signature of(Transfer transfer) {
    return new Signature(
        StreamCall.Kind.EXCHANGE, transfer.count(), transfer.type(), ReduceOp.SUM, false, 0);
  }

  /** The inverse of {@link #encode}, or nothing for words that it cannot have written. */
  @SuppressWarnings("EnumOrdinal")
  public static Optional<Signature> decode(Loop.Signature words) {
    long call = words.call();
    int kind = (int) (call & 255) - 1;
    int type = (int) (call >> 8 & 255);
    int op = (int) (call >> 16 & 255);
    if (kind < 0
        || kind >= StreamCall.Kind.values().length
        || type >= DataType.values().length
        || op >= ReduceOp.values().length) {
      return Optional.empty();
    }
    return Optional.of(
        new Signature(
            StreamCall.Kind.values()[kind],
            words.count(),
            DataType.values()[type],
            ReduceOp.values()[op],
            (call >> 24 & 1) != 0,
            (int) (call >> 32)));
  }

  @SuppressWarnings("EnumOrdinal") // All ranks run one version of the protocol.
  public Loop.Signature encode() {
    int small = (kind.ordinal() + 1) | type.ordinal() << 8 | op.ordinal() << 16;
    return new Loop.Signature((long) root << 32 | (scaled ? 1 << 24 : 0) | small, count);
  }

  /** The type in which partial results travel: the accumulator, if rounding could change them. */
  public DataType partialType() {
    boolean rounds =
        type.accumulator() == DataType.FLOAT32 && op != ReduceOp.MIN && op != ReduceOp.MAX;
    return kind.reduces() && (rounds || op == ReduceOp.AVERAGE) ? type.accumulator() : type;
  }

  /** Each field's name and then its value, in the order in which they are compared. */
  public List<String> fields() {
    return List.of(
        "operation", kind.noun,
        "count", String.valueOf(count),
        "type", type.name(),
        "reduction", reduction(),
        "root", String.valueOf(root));
  }

  public String describe() {
    return kind.noun
        + " of "
        + count
        + " "
        + type
        + (kind.reduces() ? " by " + reduction() : "")
        + (kind.hasRoot() ? " with root " + root : "");
  }

  private String reduction() {
    return scaled ? "pre-multiplied SUM" : op.name();
  }
}
