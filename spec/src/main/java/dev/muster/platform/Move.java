package dev.muster.platform;

import dev.muster.Internal;
import java.util.List;

/**
 * A copy or a reduction of {@code count} elements, of which each round of a {@link Loop} does one
 * chunk on each block. A reduction combines its sources from first to last, in their accumulator
 * type. A target may be one of the sources.
 *
 * @param from wide sources come first
 * @param divisor 0 to copy the one source's bits; otherwise what the result is divided by
 */
@Internal
public record Move(List<Operand> to, List<Operand> from, long count, int divisor) {
  /** Where a move reads or writes. */
  public sealed interface Operand {}

  /** Memory that this rank reaches at an address. */
  public record Local(long address) implements Operand {}

  /**
   * The next slot of the data FIFO from or to a peer.
   *
   * @param wide whether it holds a partial result, in the accumulator type
   */
  public record Slot(int peer, boolean wide) implements Operand {}

  /** A place in the send operand, or else the receive operand, that a peer has offered. */
  public record Remote(int peer, boolean send, long offset) implements Operand {}

  /** Copies the lists. */
  public Move {
    to = List.copyOf(to);
    from = List.copyOf(from);
  }

  /** A copy. */
  public static Move copy(List<Operand> to, Operand from, long count) {
    return new Move(to, List.of(from), count, 0);
  }

  /** The number of sources that are wide. */
  public int wideSources() {
    int wide = 0;
    while (wide < from.size() && from.get(wide) instanceof Slot slot && slot.wide()) {
      wide++;
    }
    return wide;
  }

  /** Whether the targets are. */
  public boolean hasWideTargets() {
    return to.getFirst() instanceof Slot slot && slot.wide();
  }

  /** The place of this rank's own contribution among the sources, or -1. */
  public int ownSource() {
    int own = from.size() - 1;
    while (own >= 0 && !(from.get(own) instanceof Local)) {
      own--;
    }
    return own;
  }

  int words() {
    return 2 + to.size() + from.size();
  }
}
