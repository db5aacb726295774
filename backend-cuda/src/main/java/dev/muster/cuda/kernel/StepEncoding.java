package dev.muster.cuda.kernel;

import dev.muster.DataType;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;

/** Writes a step list as the one parameter of the kernel in {@code steps.cu}. */
public final class StepEncoding {
  /** The entry whose parameter has {@link #SHORT_WORDS} 64-bit words. */
  public static final String SHORT_ENTRY = "muster_steps_short";

  /** The entry whose parameter has {@link #LONG_WORDS}, which hold any list. */
  public static final String LONG_ENTRY = "muster_steps_long";

  public static final int SHORT_WORDS = 64;
  public static final int LONG_WORDS = 512;

  private static final int HEADER_WORDS = 6;

  // The kinds of step, and the fields of a step's first word. moves.cuh reads them.
  private static final long COPY = 0;
  private static final long SUM_OF_FLOATS = 1;
  private static final long REDUCE = 2;
  private static final long SIGNAL = 3;
  private static final long WAIT = 4;
  private static final long SWAP = 5;
  private static final long MOVES_LATER = 1 << 3;
  private static final int OP = 4;
  private static final int ALIGNMENT = 6;
  private static final int TARGETS = 12;
  private static final int SOURCES = 22;
  private static final int VALUE = 32;

  // Those of the second word.
  private static final int TARGET_TYPE = 4;
  private static final int BYTES = 8;

  private StepEncoding() {}

  /** The kernel's PTX, in ASCII. */
  public static byte[] ptx() {
    try (InputStream in = StepEncoding.class.getResourceAsStream("steps.ptx")) {
      return Objects.requireNonNull(in, "steps.ptx is missing from the jar").readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Fills {@code words}, which has {@link #LONG_WORDS}, without allocating.
   *
   * @return how many are used; up to {@link #SHORT_WORDS}, the short entry will do
   */
  public static int encode(StepList list, long ticket, long[] words) {
    List<Step> steps = list.steps();
    int lastMove = steps.size() - 1;
    while (lastMove >= 0 && !(steps.get(lastMove) instanceof Step.Move)) {
      lastMove--;
    }
    int length = HEADER_WORDS;
    for (int i = 0; i < steps.size(); i++) {
      encode(steps.get(i), i < lastMove, words, length);
      length += 2 + steps.get(i).addresses();
    }
    words[0] = list.scratch();
    words[1] = list.status();
    words[2] = list.done();
    words[3] = ticket;
    words[4] = length;
    words[5] = list.wary() ? 1 : 0;
    return length;
  }

  // Not a pattern switch: linking one takes milliseconds of the first bring-up.
  @SuppressWarnings("IfChainToSwitch")
  private static void encode(Step step, boolean movesLater, long[] words, int at) {
    if (step instanceof Step.Copy copy) {
      int targets = copy.to().size();
      long bits = put(copy.to(), words, at + 2) | copy.from();
      words[at] = head(COPY | alignment(bits), targets, 1, 1);
      words[at + 1] = copy.bytes() << BYTES;
      words[at + 2 + targets] = copy.from();
    } else if (step instanceof Step.Reduce reduce) {
      encode(reduce, words, at);
    } else if (step instanceof Step.Swap swap) {
      words[at] = head(SWAP | alignment(swap.one() | swap.other()), 1, 1, 1);
      words[at + 1] = swap.bytes() << BYTES;
      words[at + 2] = swap.one();
      words[at + 3] = swap.other();
    } else if (step instanceof Step.Signal signal) {
      words[at] = head(SIGNAL, signal.addresses(), 0, signal.value());
      words[at + 1] = 0;
      put(signal.words(), words, at + 2);
    } else {
      Step.Wait wait = (Step.Wait) step;
      words[at] = head(movesLater ? WAIT | MOVES_LATER : WAIT, wait.addresses(), 0, wait.value());
      words[at + 1] = 0;
      put(wait.words(), words, at + 2);
    }
  }

  private static void encode(Step.Reduce reduce, long[] words, int at) {
    int targets = reduce.to().size();
    int sources = reduce.from().size();
    long bits = put(reduce.to(), words, at + 2) | put(reduce.from(), words, at + 2 + targets);
    long op =
        switch (reduce.op()) {
          case SUM, AVERAGE -> 0;
          case PRODUCT -> 1;
          case MIN -> 2;
          case MAX -> 3;
        };
    boolean floats = reduce.source() == DataType.FLOAT32 && reduce.target() == DataType.FLOAT32;
    long kind = floats && op == 0 && reduce.divisor() == 1 && sources > 1 ? SUM_OF_FLOATS : REDUCE;
    words[at] = head(kind | op << OP | alignment(bits), targets, sources, reduce.divisor());
    words[at + 1] =
        reduce.bytes() << BYTES | code(reduce.target()) << TARGET_TYPE | code(reduce.source());
  }

  private static long code(DataType type) {
    return switch (type) {
      case INT8 -> 0;
      case UINT8 -> 1;
      case INT32 -> 2;
      case UINT32 -> 3;
      case INT64 -> 4;
      case UINT64 -> 5;
      case FLOAT16 -> 6;
      case BFLOAT16 -> 7;
      case FLOAT32 -> 8;
      case FLOAT64 -> 9;
    };
  }

  private static long head(long low, long targets, long sources, long value) {
    return low | targets << TARGETS | sources << SOURCES | value << VALUE;
  }

  private static long alignment(long addressBits) {
    return Long.lowestOneBit(addressBits | 16) << ALIGNMENT;
  }

  /** Returns all bits that are set in any address. */
  private static long put(List<Long> addresses, long[] words, int at) {
    long bits = 0;
    for (int i = 0; i < addresses.size(); i++) {
      words[at + i] = addresses.get(i);
      bits |= words[at + i];
    }
    return bits;
  }
}
