package dev.muster.platform;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import java.util.List;

/**
 * One step of a collective. Addresses are as the device that runs it sees them.
 *
 * <p>Copies and reductions with no {@link Wait} between them may run in any order.
 */
public sealed interface Step {
  /** The number of addresses in the step. */
  int addresses();

  /** Copies {@code bytes}, a multiple of 4, between 4-aligned addresses. */
  record Copy(long to, long from, long bytes) implements Step {
    @Override
    public int addresses() {
      return 2;
    }
  }

  /**
   * Combines the sources element by element, from first to last, and stores the result in every
   * target. A target may be one of the sources.
   */
  record Reduce(List<Long> to, List<Long> from, long count, DataType type, ReduceOp op)
      implements Step {
    /** Copies the lists. */
    public Reduce {
      to = List.copyOf(to);
      from = List.copyOf(from);
    }

    @Override
    public int addresses() {
      return to.size() + from.size();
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
   * A wait is first in its list or follows a {@link Signal}.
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
