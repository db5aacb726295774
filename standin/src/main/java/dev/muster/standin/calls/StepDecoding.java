package dev.muster.standin.calls;

import dev.muster.DataType;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Port;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Reads the one parameter of Muster's own kernel. It undoes backend-cuda's StepEncoding. */
final class StepDecoding {
  /** The kernel's entries, and the words of each one's parameter. */
  static final Map<String, Integer> ENTRIES =
      Map.of("muster_steps_short", 128, "muster_steps_long", StepList.MAX_WORDS);

  /** The word that holds the ticket. */
  static final int TICKET = 2;

  private static final int HEADER_WORDS = 5;
  private static final List<ReduceOp> OPS =
      List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX);
  private static final List<Loop.When> WHENS =
      List.of(Loop.When.ALWAYS, Loop.When.DIRECT, Loop.When.STAGED);
  private static final List<Step.Kind> KINDS =
      List.of(Step.Kind.DATA, Step.Kind.OFFER, Step.Kind.DIRECT, Step.Kind.FLUSH);
  private static final List<DataType> TYPES =
      List.of(
          DataType.INT8,
          DataType.UINT8,
          DataType.INT32,
          DataType.UINT32,
          DataType.INT64,
          DataType.UINT64,
          DataType.FLOAT16,
          DataType.BFLOAT16,
          DataType.FLOAT32,
          DataType.FLOAT64,
          DataType.FLOAT8_E4M3,
          DataType.FLOAT8_E5M2);

  private final LongBuffer words;
  private final List<Port> ports = new ArrayList<>();

  private StepDecoding(LongBuffer words) {
    this.words = words;
  }

  static StepList decode(LongBuffer words) {
    return new StepDecoding(words.duplicate().position(HEADER_WORDS)).list();
  }

  private StepList list() {
    long shape = words.get(4);
    while (ports.size() < bits(shape, 16, 8)) {
      ports.add(port());
    }
    int firstTrack = words.position();
    List<List<Loop>> tracks = new ArrayList<>();
    while (tracks.size() < bits(shape, 24, 8)) {
      long extent = words.get(firstTrack + tracks.size());
      words.position(bits(extent, 0, 16));
      tracks.add(until(bits(extent, 16, 16), this::loop));
    }
    PreMulSum scale =
        switch (bits(shape, 42, 2)) {
          case 1 -> new PreMulSum.Immediate(words.get(3));
          case 2 -> new PreMulSum.At(words.get(3));
          default -> null;
        };
    return new StepList(
        tracks,
        ports,
        scale,
        words.get(0),
        words.get(1),
        bits(shape, 32, 8),
        bits(shape, 40, 1) == 1,
        bits(shape, 41, 1) == 1);
  }

  private Port port() {
    long[] at = new long[5];
    long shape = words.get(at).get();
    return new Port(
        bits(shape, 0, 16),
        at[0],
        at[1],
        at[2],
        at[3],
        bits(shape, 24, 8),
        bits(shape, 32, 32),
        at[4],
        bits(shape, 16, 8));
  }

  private Loop loop() {
    int start = words.position();
    long shape = words.get();
    long rounds = words.get();
    long chunk = words.get();
    var signature = new Loop.Signature(words.get(), words.get());
    return new Loop(
        until(start + bits(shape, 0, 16), this::step),
        WHENS.get(bits(shape, 30, 2)),
        bits(shape, 16, 8),
        rounds,
        chunk,
        TYPES.get(bits(shape, 24, 4)),
        OPS.get(bits(shape, 28, 2)),
        signature);
  }

  /** What follows an offer's two words are its operands, and for any other step its moves. */
  private Step step() {
    int start = words.position();
    long shape = words.get();
    long masks = words.get();
    int end = start + bits(shape, 0, 16);
    Step.Kind kind = KINDS.get(bits(shape, 16, 2));
    List<Long> operands = kind == Step.Kind.OFFER ? until(end, words::get) : List.of();
    return new Step(
        kind,
        peers(bits(masks, 0, 32)),
        peers(bits(masks, 32, 32)),
        until(end, this::move),
        operands,
        bits(shape, 32, 8));
  }

  private Move move() {
    long shape = words.get();
    long count = words.get();
    List<Move.Operand> to =
        until(words.position() + bits(shape, 0, 6), () -> operand(bits(shape, 24, 1) == 1));
    int endOfWide = words.position() + bits(shape, 12, 6);
    List<Move.Operand> from =
        until(words.position() + bits(shape, 6, 6), () -> operand(words.position() < endOfWide));
    return new Move(to, from, count, bits(shape, 32, 32));
  }

  private Move.Operand operand(boolean wide) {
    long code = words.get();
    int kind = bits(code, 62, 2);
    if (kind == 0) {
      return new Move.Local(code);
    }
    int peer = ports.get(bits(code, 56, 6)).peer();
    return kind == 1
        ? new Move.Slot(peer, wide)
        : new Move.Remote(peer, kind == 2, code & ((1L << 56) - 1));
  }

  private List<Integer> peers(int mask) {
    return IntStream.range(0, ports.size())
        .filter(port -> (mask >> port & 1) == 1)
        .mapToObj(port -> ports.get(port).peer())
        .toList();
  }

  private <T> List<T> until(int end, Supplier<T> next) {
    List<T> items = new ArrayList<>();
    while (words.position() < end) {
      items.add(next.get());
    }
    return items;
  }

  private static int bits(long word, int first, int count) {
    return (int) (word >>> first & ((1L << count) - 1));
  }
}
