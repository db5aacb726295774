package dev.muster.core.collective;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Step;
import java.util.List;
import java.util.zip.CRC32;

/**
 * A collective call, in the terms that all algorithms share.
 *
 * @param count the elements in one block
 * @param op unused by kinds that only copy
 * @param root 0 for kinds that have none
 */
record Shape(
    Kind kind, Operand send, Operand receive, long count, DataType type, ReduceOp op, int root) {
  enum Kind {
    BROADCAST,
    REDUCE,
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_TO_ALL
  }

  // Not a pattern switch: linking one takes milliseconds of the first bring-up.
  static Shape of(Call call) {
    ReduceOp none = ReduceOp.SUM;
    if (call instanceof Call.AllReduce c) {
      return new Shape(Kind.ALL_REDUCE, c.send(), c.receive(), c.count(), c.type(), c.op(), 0);
    } else if (call instanceof Call.Broadcast c) {
      return new Shape(Kind.BROADCAST, c.send(), c.receive(), c.count(), c.type(), none, c.root());
    } else if (call instanceof Call.Reduce c) {
      return new Shape(Kind.REDUCE, c.send(), c.receive(), c.count(), c.type(), c.op(), c.root());
    } else if (call instanceof Call.AllGather c) {
      return new Shape(Kind.ALL_GATHER, c.send(), c.receive(), c.count(), c.type(), none, 0);
    } else if (call instanceof Call.ReduceScatter c) {
      return new Shape(Kind.REDUCE_SCATTER, c.send(), c.receive(), c.count(), c.type(), c.op(), 0);
    }
    Call.AllToAll c = (Call.AllToAll) call;
    return new Shape(Kind.ALL_TO_ALL, c.send(), c.receive(), c.count(), c.type(), none, 0);
  }

  /** The size of one block. */
  long bytes() {
    return count * type.bytes();
  }

  /** Whether it is an all-to-all in place, where each block goes where another comes from. */
  boolean swaps() {
    return kind == Kind.ALL_TO_ALL && send.address() == receive.address();
  }

  /** The operands that peers could use where they lie; none if that cannot be done. */
  List<Operand> shared() {
    List<Operand> needed =
        switch (kind) {
          case BROADCAST, ALL_GATHER, ALL_TO_ALL -> List.of(receive);
          case REDUCE, REDUCE_SCATTER -> List.of(send);
          case ALL_REDUCE -> List.of(send, receive);
        };
    return needed.getFirst().isShared() && needed.getLast().isShared() ? needed : List.of();
  }

  /** Equal on ranks that agree on the call, which therefore choose the same algorithm. */
  int signature() {
    WireWriter call =
        new WireWriter().putEnum(kind).putLong(count).putEnum(type).putEnum(op).putInt(root);
    for (Operand operand : shared()) {
      call.putLong(operand.buffer()).putLong(operand.offset()).putFlag(swaps());
    }
    return signatureOf(call);
  }

  /** A hash that a signal can carry. */
  static int signatureOf(WireWriter description) {
    CRC32 hash = new CRC32();
    hash.update(description.toBytes());
    return Math.max(1, (int) hash.getValue() & Integer.MAX_VALUE);
  }

  /** The step that gives a result, from sources that hold every rank's part between them. */
  Step.Reduce result(List<Long> to, List<Long> from, long length, DataType source, int ranks) {
    int divisor = op == ReduceOp.AVERAGE ? ranks : 1;
    return new Step.Reduce(to, from, length / type.bytes(), source, type, op, divisor);
  }
}
