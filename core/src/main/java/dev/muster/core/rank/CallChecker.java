package dev.muster.core.rank;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.StreamOperations;
import dev.muster.Transfer;
import dev.muster.core.collective.Call;
import dev.muster.core.collective.Operand;
import dev.muster.core.control.Members;
import dev.muster.core.device.Processor;
import dev.muster.core.support.Memo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Checks the arguments of stream operations. Calls tend to come again, and then get the same {@link
 * Call}, with only other libraries' memory looked at anew: that may have been freed since.
 */
final class CallChecker {
  /** The collectives, with what their messages call them. */
  enum Kind {
    BROADCAST("broadcasting"),
    REDUCE("reducing"),
    ALL_REDUCE("reducing"),
    ALL_GATHER("gathering"),
    REDUCE_SCATTER("reducing"),
    ALL_TO_ALL("exchanging blocks");

    final String step;

    Kind(String step) {
      this.step = step;
    }
  }

  static final String TRANSFERRING = "sending and receiving";

  private static final long MAX_BYTES = 1L << 48;

  private record Range(String name, long address, long bytes) {
    boolean overlaps(Range other) {
      return Math.max(address, other.address)
          < Math.min(address + bytes, other.address + other.bytes);
    }
  }

  private record Checked(Call call, List<Range> foreign) {}

  private final Buffers buffers;
  private final Processor processor;
  private final int rank;
  private final int size;
  private final Memo<Checked> memo = new Memo<>();

  CallChecker(Buffers buffers, Processor processor, Members members) {
    this.buffers = buffers;
    this.processor = processor;
    this.rank = members.self();
    this.size = members.total();
  }

  /** Kinds that have no reduction or root are given any that is good. */
  Call collective(
      Kind kind,
      long send,
      long receive,
      long count,
      @Nullable DataType maybeType,
      @Nullable ReduceOp op,
      int root) {
    DataType type = checkCount(kind.step, count, maybeType);
    if (op == null) {
      throw new MusterException(
          Result.INVALID_OPERATION, kind.step, "the reduction is null", "Pass a ReduceOp.");
    }
    checkRank(kind.step, "root", root);
    memo.key().and(kind).and(send).and(receive).and(count);
    Call known = recall(memo.and(type).and(op).and(root).get(), kind.step);
    return known != null ? known : learn(kind, send, receive, count, type, op, root);
  }

  Call transfer(Transfer.Direction direction, long address, long count, DataType type, int peer) {
    memo.key();
    addToKey(direction, address, count, type, peer);
    Call known = recall(memo.get(), TRANSFERRING);
    return known != null
        ? known
        : learn(List.of(new Transfer(direction, address, count, type, peer)));
  }

  Call transfers(List<Transfer> transfers) {
    if (transfers.size() > StreamOperations.MAX_TRANSFERS) {
      throw invalid(
          TRANSFERRING,
          "there are "
              + transfers.size()
              + " transfers, and the limit is "
              + StreamOperations.MAX_TRANSFERS,
          "Make several exchanges.");
    }
    memo.key();
    for (int i = 0; i < transfers.size(); i++) {
      Transfer each = transfers.get(i);
      if (each == null || each.direction() == null) {
        throw invalid(
            TRANSFERRING, "transfer " + i + " is null, or its direction", "Pass a Transfer.");
      }
      addToKey(each.direction(), each.address(), each.count(), each.type(), each.peer());
    }
    Call known = recall(memo.get(), TRANSFERRING);
    return known != null ? known : learn(List.copyOf(transfers));
  }

  /** Addresses change their meaning when a buffer comes or goes. */
  void forget() {
    memo.clear();
  }

  private void addToKey(
      Transfer.Direction direction, long address, long count, @Nullable DataType type, int peer) {
    DataType checked = checkCount(TRANSFERRING, count, type);
    checkRank(TRANSFERRING, "peer", peer);
    memo.and(direction).and(address).and(count).and(checked).and(peer);
  }

  private @Nullable Call recall(@Nullable Checked checked, String step) {
    if (checked == null) {
      return null;
    }
    for (int i = 0; i < checked.foreign().size(); i++) {
      Range range = checked.foreign().get(i);
      if (!processor.holds(range.address(), range.bytes())) {
        throw badPointer(step, range);
      }
    }
    return checked.call();
  }

  private Call learn(
      Kind kind, long send, long receive, long count, DataType type, ReduceOp op, int root) {
    long block = count * type.bytes();
    boolean scatters = kind == Kind.REDUCE_SCATTER || kind == Kind.ALL_TO_ALL;
    boolean gathers = kind == Kind.ALL_GATHER || kind == Kind.ALL_TO_ALL;
    if ((scatters || gathers) && block > MAX_BYTES / size) {
      throw badCount(kind.step, count);
    }
    long sent = kind == Kind.BROADCAST && rank != root ? 0 : block * (scatters ? size : 1);
    long received = kind == Kind.REDUCE && rank != root ? 0 : block * (gathers ? size : 1);
    Range input = new Range("send", send, sent);
    Range output = new Range("receive", receive, received);
    List<Range> foreign = new ArrayList<>();
    Operand from = operand(kind.step, input, type, foreign);
    Operand to = operand(kind.step, output, type, foreign);
    boolean inPlace =
        send + (scatters ? rank * block : 0) == receive + (gathers ? rank * block : 0);
    if (!inPlace && input.overlaps(output)) {
      throw invalid(
          kind.step,
          "the send and receive ranges overlap, but not in place",
          "Pass ranges that are apart, or one that is the other or this rank's block of it.");
    }
    Call call =
        switch (kind) {
          case BROADCAST -> new Call.Broadcast(from, to, count, type, root);
          case REDUCE -> new Call.Reduce(from, to, count, type, op, root);
          case ALL_REDUCE -> new Call.AllReduce(from, to, count, type, op);
          case ALL_GATHER -> new Call.AllGather(from, to, count, type);
          case REDUCE_SCATTER -> new Call.ReduceScatter(from, to, count, type, op);
          case ALL_TO_ALL -> new Call.AllToAll(from, to, count, type);
        };
    memo.put(new Checked(call, foreign));
    return call;
  }

  private Call learn(List<Transfer> transfers) {
    List<Range> foreign = new ArrayList<>();
    List<Range> sends = new ArrayList<>();
    List<Range> receives = new ArrayList<>();
    for (Transfer each : transfers) {
      boolean isSend = each.direction() == Transfer.Direction.SEND;
      Range range =
          new Range(
              isSend ? "send" : "receive", each.address(), each.count() * each.type().bytes());
      var _ = operand(TRANSFERRING, range, each.type(), foreign);
      if (receives.stream().anyMatch(range::overlaps)
          || (!isSend && sends.stream().anyMatch(range::overlaps))) {
        throw invalid(
            TRANSFERRING,
            "a receive overlaps another transfer",
            "Give each receive its own range.");
      }
      (isSend ? sends : receives).add(range);
    }
    if (!toSelf(transfers, Transfer.Direction.SEND)
        .equals(toSelf(transfers, Transfer.Direction.RECEIVE))) {
      throw invalid(
          TRANSFERRING,
          "what this rank sends itself is not what it receives from itself",
          "Put both ends in one exchange, with the same count and type.");
    }
    Call call = new Call.Transfers(transfers);
    memo.put(new Checked(call, foreign));
    return call;
  }

  private List<Map.Entry<Long, DataType>> toSelf(
      List<Transfer> transfers, Transfer.Direction direction) {
    return transfers.stream()
        .filter(each -> each.peer() == rank && each.direction() == direction)
        .map(each -> Map.entry(each.count(), each.type()))
        .toList();
  }

  private Operand operand(String step, Range range, DataType type, List<Range> foreign) {
    if (range.bytes() == 0) {
      return Operand.NONE;
    }
    Optional<Operand> operand =
        range.address() > 0 && range.address() % type.bytes() == 0
            ? buffers.resolve(range.address(), range.bytes())
            : Optional.empty();
    if (operand.isEmpty()) {
      throw badPointer(step, range);
    } else if (!buffers.owns(range.address())) {
      foreign.add(range);
    }
    return operand.get();
  }

  private static DataType checkCount(String step, long count, @Nullable DataType type) {
    if (type == null) {
      throw new MusterException(
          Result.INVALID_TYPE, step, "the data type is null", "Pass a DataType.");
    } else if (count < 0 || count > MAX_BYTES || count * type.bytes() > MAX_BYTES) {
      throw badCount(step, count);
    }
    return type;
  }

  private void checkRank(String step, String role, int given) {
    if (given < 0 || given >= size) {
      throw new MusterException(
          Result.INVALID_RANK,
          step,
          "the " + role + " is rank " + given,
          "Pass a rank from 0 to " + (size - 1) + ".");
    }
  }

  private static MusterException badCount(String step, long count) {
    return invalid(step, "the count is " + count, "Pass the number of elements, 0 or more.");
  }

  private static MusterException badPointer(String step, Range range) {
    return new MusterException(
        Result.INVALID_DEVICE_POINTER,
        step,
        "the "
            + range.bytes()
            + " bytes at "
            + range.name()
            + " address 0x"
            + Long.toHexString(range.address())
            + " are misaligned, or not all in live memory of this rank's",
        "Pass an open Buffer that is large enough, or memory that was allocated for the rank's device.");
  }

  private static MusterException invalid(String step, String detail, String remedy) {
    return new MusterException(Result.INVALID_ARGUMENT, step, detail, remedy);
  }
}
