package dev.muster.core.rank;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.core.collective.AllReduce;
import dev.muster.core.collective.Operand;
import dev.muster.core.link.Links;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Checks an all-reduce's arguments, and remembers the last call, which is likely to come again. */
final class AllReduceCalls {
  static final String STEP = "reducing";

  private static final long MAX_BYTES = 1L << 48;

  private final Buffers buffers;
  private final Links links;
  private final int rank;
  private @Nullable AllReduce last;

  AllReduceCalls(Buffers buffers, Links links, int rank) {
    this.buffers = buffers;
    this.links = links;
    this.rank = rank;
  }

  AllReduce check(
      long send, long receive, long count, @Nullable DataType type, @Nullable ReduceOp op) {
    if (type == null) {
      throw new MusterException(
          Result.INVALID_TYPE, STEP, "the data type is null", "Pass a DataType.");
    } else if (op == null) {
      throw new MusterException(
          Result.INVALID_OPERATION, STEP, "the reduction is null", "Pass a ReduceOp.");
    } else if (count < 0 || count > MAX_BYTES / type.bytes()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the count is " + count,
          "Pass the number of elements, 0 or more.");
    }
    // Another library may have freed its memory since, so only Muster's own is taken on trust.
    if (last != null && last.isDirect() && last.repeats(send, receive, count, type, op)) {
      return last;
    }
    long bytes = count * type.bytes();
    Operand from = operand("send", send, bytes, type);
    Operand to = operand("receive", receive, bytes, type);
    if (send != receive && Math.abs(send - receive) < bytes) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the send and receive ranges overlap in part",
          "Pass equal addresses, or ranges that are apart.");
    }
    if (last == null || !last.repeats(send, receive, count, type, op)) {
      last = new AllReduce(links, rank, from, to, count, type, op);
    }
    return last;
  }

  /** Addresses change their meaning when a buffer comes or goes. */
  void forget() {
    last = null;
  }

  private Operand operand(String name, long address, long bytes, DataType type) {
    if (bytes == 0) {
      return Operand.unshared(address);
    }
    return Optional.of(address)
        .filter(start -> start > 0 && start % type.bytes() == 0)
        .flatMap(start -> buffers.resolve(start, bytes))
        .orElseThrow(
            () ->
                new MusterException(
                    Result.INVALID_DEVICE_POINTER,
                    STEP,
                    "the "
                        + bytes
                        + " bytes at "
                        + name
                        + " address 0x"
                        + Long.toHexString(address)
                        + " are misaligned, or not all in live memory of this rank's",
                    "Pass an open Buffer that is large enough, or memory that was allocated for the rank's device."));
  }
}
