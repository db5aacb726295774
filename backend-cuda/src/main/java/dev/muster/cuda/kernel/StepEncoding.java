package dev.muster.cuda.kernel;

import dev.muster.DataType;
import dev.muster.PreMulSum;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Port;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.Arrays;
import java.util.List;

/** Writes a step list as the one parameter of the kernel. {@code list.cuh} reads it. */
public final class StepEncoding {
  /** The entry whose parameter has {@link #SHORT_WORDS} 64-bit words. */
  public static final String SHORT_ENTRY = "muster_steps_short";

  /** The entry whose parameter has {@link #LONG_WORDS}, which hold any list. */
  public static final String LONG_ENTRY = "muster_steps_long";

  public static final int SHORT_WORDS = 128;
  public static final int LONG_WORDS = StepList.MAX_WORDS;

  /** The word that holds the ticket, which is all that differs between launches of one list. */
  public static final int TICKET = 2;

  private static final int HEADER_WORDS = 5;

  private final StepList list;
  private final long[] words = new long[LONG_WORDS];
  private int next = HEADER_WORDS;

  private StepEncoding(StepList list) {
    this.list = list;
  }

  /** The words of a list, with no ticket. Up to {@link #SHORT_WORDS}, the short entry will do. */
  public static long[] encode(StepList list) {
    return new StepEncoding(list).encode();
  }

  private long[] encode() {
    for (Port port : list.ports()) {
      put(port.in(), port.out(), port.inData(), port.outData(), port.doorbells());
      put(
          port.peer()
              | (long) port.doorbell() << 16
              | (long) port.slots() << 24
              | (long) port.stride() << 32);
    }
    int track = next;
    next += list.tracks().size();
    for (List<Loop> loops : list.tracks()) {
      int start = next;
      for (Loop loop : loops) {
        put(loop);
      }
      words[track++] = start | (long) next << 16;
    }
    long scale = 0;
    if (list.scale() instanceof PreMulSum.Immediate immediate) {
      scale = 1;
      words[3] = immediate.bits();
    } else if (list.scale() instanceof PreMulSum.At at) {
      scale = 2;
      words[3] = at.address();
    }
    words[0] = list.scratch();
    words[1] = list.control();
    words[4] =
        next
            | (long) list.ports().size() << 16
            | (long) list.tracks().size() << 24
            | (long) list.doorbell() << 32
            | bit(list.resumes()) << 40
            | bit(list.yields()) << 41
            | scale << 42;
    return Arrays.copyOf(words, next);
  }

  private void put(Loop loop) {
    long op =
        switch (loop.op()) {
          case SUM, AVERAGE -> 0;
          case PRODUCT -> 1;
          case MIN -> 2;
          case MAX -> 3;
        };
    long when =
        switch (loop.when()) {
          case ALWAYS -> 0;
          case DIRECT -> 1;
          case STAGED -> 2;
        };
    put(
        loop.words()
            | (long) loop.blocks() << 16
            | code(loop.type()) << 24
            | op << 28
            | when << 30
            | (long) loop.lag() << 32);
    put(loop.rounds(), loop.chunk(), loop.signature().call(), loop.signature().count());
    for (Step step : loop.steps()) {
      put(step);
    }
  }

  private void put(Step step) {
    int start = next;
    put(0, mask(step.sends()) | mask(step.receives()) << 32);
    for (int port = 0; !step.operands().isEmpty() && port < list.ports().size(); port++) {
      int send = step.sends().indexOf(list.ports().get(port).peer());
      if (send >= 0) {
        put(step.operands().get(2 * send), step.operands().get(2 * send + 1));
      }
    }
    for (Move move : step.moves()) {
      put(move);
    }
    long kind =
        switch (step.kind()) {
          case DATA -> 0;
          case OFFER -> 1;
          case DIRECT -> 2;
          case FLUSH -> 3;
        };
    words[start] = (next - start) | kind << 16 | (long) step.lag() << 32;
  }

  private void put(Move move) {
    long scaled = list.scale() == null || move.divisor() == 0 ? 0 : move.ownSource() + 1;
    put(
        move.to().size()
            | (long) move.from().size() << 6
            | (long) move.wideSources() << 12
            | scaled << 18
            | bit(move.hasWideTargets()) << 24
            | (long) move.divisor() << 32,
        move.count());
    for (Move.Operand operand : move.to()) {
      put(code(operand));
    }
    for (Move.Operand operand : move.from()) {
      put(code(operand));
    }
  }

  private void put(long... values) {
    System.arraycopy(values, 0, words, next, values.length);
    next += values.length;
  }

  // Not a pattern switch: linking one takes milliseconds of the first bring-up.
  @SuppressWarnings("IfChainToSwitch")
  private long code(Move.Operand operand) {
    if (operand instanceof Move.Local local) {
      return local.address();
    } else if (operand instanceof Move.Slot slot) {
      return 1L << 62 | (long) list.portOf(slot.peer()) << 56;
    }
    Move.Remote remote = (Move.Remote) operand;
    return (remote.send() ? 2L : 3L) << 62
        | (long) list.portOf(remote.peer()) << 56
        | remote.offset();
  }

  private long mask(List<Integer> peers) {
    long mask = 0;
    for (int peer : peers) {
      mask |= 1L << list.portOf(peer);
    }
    return mask;
  }

  private static long bit(boolean set) {
    return set ? 1 : 0;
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
      case FLOAT8_E4M3 -> 10;
      case FLOAT8_E5M2 -> 11;
    };
  }
}
