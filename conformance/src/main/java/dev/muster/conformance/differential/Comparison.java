package dev.muster.conformance.differential;

import java.util.List;

/**
 * How the simulator fared.
 *
 * @param sequences how many were played on both sides
 * @param moves the moves in them, each a few platform calls
 * @param differences the kinds of difference, the commonest first
 */
public record Comparison(int sequences, long moves, List<Difference> differences) {
  /**
   * Sequences whose first differing move is the same action with the same two answers.
   *
   * @param sequences how many there were
   * @param example the number of the one that {@code calls} comes from
   * @param action the move's name
   * @param calls the simulator's side of the example, up to and with that move
   */
  public record Difference(
      int sequences,
      int example,
      String action,
      String simulated,
      String real,
      List<String> calls) {
    /** Copies the list. */
    public Difference {
      calls = List.copyOf(calls);
    }

    /** One line. */
    public String summary() {
      return "%s: simulated '%s', real '%s' (in %d, such as sequence %d)"
          .formatted(action, simulated, real, sequences, example);
    }

    @Override
    public String toString() {
      return summary() + "\n  " + String.join("\n  ", calls);
    }
  }

  /** Copies the list. */
  public Comparison {
    differences = List.copyOf(differences);
  }

  /** The sequences in which every answer was the same. */
  public int agreeing() {
    return sequences - differences.stream().mapToInt(Difference::sequences).sum();
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    text.append("%d of %d sequences agree (%d moves)".formatted(agreeing(), sequences, moves));
    differences.forEach(difference -> text.append('\n').append(difference));
    return text.toString();
  }
}
