package dev.muster.platform;

import dev.muster.DataType;
import dev.muster.Internal;
import dev.muster.ReduceOp;
import java.util.List;

/**
 * One step of a collective. Addresses are as the device that runs it sees them.
 *
 * <p>Moves with no {@link Wait} between them may run in any order.
 */
@Internal
public sealed interface Step {
  /** The number of addresses in the step. */
  int addresses();

  /** A step that moves data. */
  sealed interface Move extends Step {
    /** The size of each source. */
    long bytes();
  }

  /** Copies {@code bytes} to every target. It is fastest if all addresses are 16-aligned. */
  record Copy(List<Long> to, long from, long bytes) implements Move {
    /** Copies the list. */
    public Copy {
      to = List.copyOf(to);
    }

    /** A copy to one target. */
    public Copy(long to, long from, long bytes) {
      this(List.of(to), from, bytes);
    }

    @Override
    public int addresses() {
      return to.size() + 1;
    }
  }

  /**
   * Combines the sources element by element, from first to last and in their accumulator type,
   * divides, and stores the result in every target. {@code Reducer} is the definition. A target may
   * be one of the sources, if their types are the same.
   *
   * @param source the type of the sources
   * @param target that of the targets, which has the same accumulator
   * @param op here {@link ReduceOp#AVERAGE} only adds
   * @param divisor 1 or more
   */
  record Reduce(
      List<Long> to,
      List<Long> from,
      long count,
      DataType source,
      DataType target,
      ReduceOp op,
      int divisor)
      implements Move {
    /** Copies the lists, and checks the types and the divisor. */
    public Reduce {
      to = List.copyOf(to);
      from = List.copyOf(from);
      if (source.accumulator() != target.accumulator() || divisor < 1) {
        throw new IllegalArgumentException(source + " to " + target + " over " + divisor);
      }
    }

    /** A whole reduction within one type. */
    public Reduce(List<Long> to, List<Long> from, long count, DataType type, ReduceOp op) {
      this(to, from, count, type, type, op, op == ReduceOp.AVERAGE ? from.size() : 1);
    }

    @Override
    public long bytes() {
      return count * source.bytes();
    }

    @Override
    public int addresses() {
      return to.size() + from.size();
    }
  }

  /** Exchanges the contents of two ranges that are apart. */
  record Swap(long one, long other, long bytes) implements Move {
    @Override
    public int addresses() {
      return 2;
    }
  }

  /**
   * Once all earlier steps are done and visible to every device and the host, stores {@code value},
   * which is not 0, in the low half of each 64-bit word.
   */
  record Signal(List<Long> words, int value) implements Step {
    /** Copies the list. */
    public Signal {
      words = List.copyOf(words);
    }

    @Override
    public int addresses() {
      return words.size();
    }
  }

  /**
   * Spins until the low half of each 64-bit word is not 0, and sets that half back to 0. The list
   * halts if a word held anything but {@code value}, or if the status is set while one is still 0.
   * A wait does not directly follow a move.
   */
  record Wait(List<Long> words, int value) implements Step {
    /** Copies the list. */
    public Wait {
      words = List.copyOf(words);
    }

    @Override
    public int addresses() {
      return words.size();
    }
  }
}
