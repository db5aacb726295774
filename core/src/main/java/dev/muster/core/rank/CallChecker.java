package dev.muster.core.rank;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.StreamOperations;
import dev.muster.Transfer;
import dev.muster.core.context.Context;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Processor;
import dev.muster.core.executor.Compiler;
import dev.muster.core.executor.Executor;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Region;
import dev.muster.core.memory.Registry;
import dev.muster.core.schedule.StreamCall;
import dev.muster.core.support.Memo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Checks the arguments of stream operations, and {@linkplain CheckedCall#hold holds} their memory.
 * Calls tend to come again, and then get the same program.
 */
final class CallChecker {
  static final String TRANSFERRING = StreamCall.Kind.EXCHANGE.step;

  private static final long MAX_BYTES = 1L << 48;

  private final Waits waits;
  private final Processor processor;
  private final Executor executor;
  private final Compiler compiler;
  private final Registry registry;
  private final int rank;
  private final int size;
  private final Memo<CheckedCall> memo = new Memo<>();
  private final Memo<List<Transfer>> singles = new Memo<>();
  private long registryVersion;

  CallChecker(RankResources resources, Executor executor, Compiler compiler) {
    Context context = resources.context();
    this.waits = resources.waits();
    this.processor = resources.processor();
    this.executor = executor;
    this.compiler = compiler;
    this.registry = Registry.of(context.platform());
    this.rank = context.rank();
    this.size = context.size();
  }

  /** Kinds that have no reduction or root are given any that is good. */
  CheckedCall collective(
      StreamCall.Kind kind,
      long send,
      long receive,
      long count,
      @Nullable DataType maybeType,
      @Nullable ReduceOp op,
      @Nullable PreMulSum scale,
      int root) {
    DataType type = checkCount(kind.step, count, maybeType);
    if (op == null) {
      throw new MusterException(
          Result.INVALID_OPERATION, kind.step, "the reduction is null", "Pass a ReduceOp.");
    }
    checkRank(kind.step, "root", root);
    memo.key().and(kind).and(send).and(receive).and(count).and(type).and(op).and(root);
    if (scale instanceof PreMulSum.Immediate immediate) {
      memo.and(immediate.bits());
    } else if (scale instanceof PreMulSum.At at) {
      memo.and(at.address()).and(0);
    }
    CheckedCall known = recall();
    return known != null
        ? known
        : learn(new StreamCall(kind, send, receive, count, type, op, root, scale, List.of()));
  }

  CheckedCall transfer(
      Transfer.Direction direction, long address, long count, DataType type, int peer) {
    memo.key().and(StreamCall.Kind.EXCHANGE);
    addToKey(direction, address, count, type, peer);
    CheckedCall known = recall();
    return known != null
        ? known
        : learn(List.of(new Transfer(direction, address, count, type, peer)));
  }

  CheckedCall transfers(List<Transfer> transfers) {
    if (transfers.size() > StreamOperations.MAX_TRANSFERS) {
      throw invalid(
          TRANSFERRING,
          "there are "
              + transfers.size()
              + " transfers, and the limit is "
              + StreamOperations.MAX_TRANSFERS,
          "Make several exchanges.");
    }
    memo.key().and(StreamCall.Kind.EXCHANGE);
    for (int i = 0; i < transfers.size(); i++) {
      Transfer each = checkPresent(transfers, i);
      addToKey(each.direction(), each.address(), each.count(), each.type(), each.peer());
    }
    CheckedCall known = recall();
    return known != null ? known : learn(List.copyOf(transfers));
  }

  /** One transfer of a group. One that comes again allocates nothing. */
  List<Transfer> listOf(
      Transfer.Direction direction, long address, long count, DataType type, int peer) {
    singles
        .key()
        .and(direction)
        .and(address)
        .and(count)
        .and(checkCount(TRANSFERRING, count, type))
        .and(peer);
    List<Transfer> known = singles.get();
    if (known == null) {
      known = List.of(new Transfer(direction, address, count, type, peer));
      singles.put(known);
    }
    return known;
  }

  /** Checks all of a transfer but its memory. */
  Transfer checkAlone(List<Transfer> transfers, int index) {
    Transfer each = checkPresent(transfers, index);
    var _ = checkCount(TRANSFERRING, each.count(), each.type());
    checkRank(TRANSFERRING, "peer", each.peer());
    return each;
  }

  /** Whether one of two transfers writes what the other uses. */
  static boolean conflict(Transfer one, Transfer other) {
    return (one.direction() == Transfer.Direction.RECEIVE
            || other.direction() == Transfer.Direction.RECEIVE)
        && overlap(
            one.address(),
            one.count() * one.type().bytes(),
            other.address(),
            other.count() * other.type().bytes());
  }

  /** Checks that a range is live memory, without holding it. */
  CheckedCall.Operand operand(
      String step, String name, long address, long bytes, int alignment, boolean written) {
    if (address > 0
        && address % alignment == 0
        && bytes <= MAX_BYTES
        && address <= Long.MAX_VALUE - MAX_BYTES) {
      Optional<Region> region = regionOf(address, bytes);
      long identity = region.isPresent() ? 0 : processor.identify(address, bytes, written);
      if (identity != 0
          || region.filter(known -> !known.isClosed() && known.holds(address, bytes)).isPresent()) {
        return new CheckedCall.Operand(
            name,
            address,
            bytes,
            written,
            region.map(known -> known.useBy(executor)).orElse(null),
            identity);
      }
    }
    throw new MusterException(
        Result.INVALID_DEVICE_POINTER,
        step,
        "the "
            + bytes
            + " bytes at "
            + name
            + " address 0x"
            + Long.toHexString(address)
            + " are misaligned, or not all in live"
            + (written ? ", writable" : "")
            + " memory of this rank's",
        "Pass an open Buffer that is large enough, or memory that was allocated for the rank's device.");
  }

  /** Programs change when the peers' reach does. */
  void forget() {
    memo.clear();
  }

  static MusterException closedMeanwhile(String step) {
    return new MusterException(
        Result.INVALID_DEVICE_POINTER,
        step,
        "the call's memory was closed during the call",
        "Close it only after its last use.");
  }

  private Optional<Region> regionOf(long address, long bytes) {
    Optional<Region> region = registry.find(address, bytes);
    if (region.filter(Region::isReleasing).isPresent()) {
      // Only once the release has ended can the driver say whose the addresses are.
      waits.until(() -> !registry.find(address, bytes).equals(region));
      return registry.find(address, bytes);
    }
    return region;
  }

  private void addToKey(
      Transfer.Direction direction, long address, long count, @Nullable DataType type, int peer) {
    DataType checked = checkCount(TRANSFERRING, count, type);
    checkRank(TRANSFERRING, "peer", peer);
    memo.and(direction).and(address).and(count).and(checked).and(peer);
  }

  private @Nullable CheckedCall recall() {
    long version = registry.version();
    if (version != registryVersion) {
      registryVersion = version;
      forget();
    }
    CheckedCall known = memo.get();
    return known != null && known.isCurrent(processor) && known.hold() ? known : null;
  }

  private CheckedCall learn(StreamCall call) {
    String step = call.kind().step;
    long block = call.blockBytes();
    if ((call.kind().scatters() || call.kind().gathers()) && block > MAX_BYTES / size) {
      throw badCount(step, call.count());
    }
    long sent = call.sendBytes(rank, size);
    long received = call.receiveBytes(rank, size);
    int alignment = call.type().bytes();
    List<CheckedCall.Operand> operands = new ArrayList<>();
    if (sent > 0 && !(call.send() == call.receive() && sent <= received)) {
      operands.add(operand(step, "send", call.send(), sent, alignment, false));
    }
    if (received > 0) {
      operands.add(operand(step, "receive", call.receive(), received, alignment, true));
    }
    if (call.scale() instanceof PreMulSum.At at) {
      operands.add(operand(step, "the factor's", at.address(), alignment, alignment, false));
    }
    boolean inPlace =
        call.send() + (call.kind().scatters() ? rank * block : 0)
            == call.receive() + (call.kind().gathers() ? rank * block : 0);
    if (!inPlace && overlap(call.send(), sent, call.receive(), received)) {
      throw invalid(
          step,
          "the send and receive ranges overlap, but not in place",
          "Pass ranges that are apart, or one that is the other or this rank's block of it.");
    }
    return remember(call, operands);
  }

  private CheckedCall learn(List<Transfer> transfers) {
    List<CheckedCall.Operand> operands = new ArrayList<>();
    for (int i = 0; i < transfers.size(); i++) {
      Transfer each = transfers.get(i);
      boolean receives = each.direction() == Transfer.Direction.RECEIVE;
      if (each.count() > 0) {
        operands.add(
            operand(
                TRANSFERRING,
                receives ? "receive" : "send",
                each.address(),
                each.count() * each.type().bytes(),
                each.type().bytes(),
                receives));
      }
      if (transfers.subList(0, i).stream().anyMatch(earlier -> conflict(earlier, each))) {
        throw invalid(
            TRANSFERRING,
            "a receive overlaps another transfer",
            "Give each receive its own range.");
      }
    }
    if (!toSelf(transfers, Transfer.Direction.SEND)
        .equals(toSelf(transfers, Transfer.Direction.RECEIVE))) {
      throw invalid(
          TRANSFERRING,
          "what this rank sends itself is not what it receives from itself",
          "Put both ends in one exchange or group, with the same count and type.");
    }
    return remember(StreamCall.of(transfers), operands);
  }

  private CheckedCall remember(StreamCall call, List<CheckedCall.Operand> operands) {
    CheckedCall checked = new CheckedCall(compiler.programOf(call), operands);
    if (!checked.hold()) {
      throw closedMeanwhile(call.kind().step);
    }
    memo.put(checked);
    return checked;
  }

  private List<Map.Entry<Long, DataType>> toSelf(
      List<Transfer> transfers, Transfer.Direction direction) {
    return transfers.stream()
        .filter(each -> each.peer() == rank && each.direction() == direction)
        .map(each -> Map.entry(each.count(), each.type()))
        .toList();
  }

  private static boolean overlap(long one, long oneBytes, long other, long otherBytes) {
    return Math.max(one, other) < Math.min(one + oneBytes, other + otherBytes);
  }

  private static Transfer checkPresent(List<Transfer> transfers, int index) {
    Transfer each = transfers.get(index);
    if (each == null || each.direction() == null) {
      throw invalid(
          TRANSFERRING, "transfer " + index + " is null, or its direction", "Pass a Transfer.");
    }
    return each;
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

  private static MusterException invalid(String step, String detail, String remedy) {
    return new MusterException(Result.INVALID_ARGUMENT, step, detail, remedy);
  }
}
