package dev.muster.platform;

import dev.muster.Internal;
import java.util.ArrayList;
import java.util.List;

/**
 * What a block does between two waits. It waits until a message has come from each of {@code
 * receives} and there is room for one to each of {@code sends}, runs the moves in any order, and
 * then posts all of those messages. A message that no move fills is empty.
 *
 * @param operands for an offer, two addresses for each of {@code sends}; or none, to offer nothing
 * @param lag by how many rounds it trails the loop, so that what it waits for has long been sent
 */
@Internal
public record Step(
    Kind kind,
    List<Integer> sends,
    List<Integer> receives,
    List<Move> moves,
    List<Long> operands,
    int lag) {
  /** The kinds of step. */
  public enum Kind {
    /** Uses the data FIFOs. */
    DATA,
    /**
     * Uses the FIFOs of offers. Receiving there decides the track's {@link Loop.When}: it is direct
     * if every one of the peers has offered its operands.
     */
    OFFER,
    /** As {@link #DATA}, with moves in the operands of {@code sends}, which have just offered. */
    DIRECT,
    /** Waits until each of {@code sends} has freed all data that it was sent, and sends none. */
    FLUSH
  }

  /** Copies the lists. */
  public Step {
    sends = List.copyOf(sends);
    receives = List.copyOf(receives);
    moves = List.copyOf(moves);
    operands = List.copyOf(operands);
  }

  /** A step with no lag. */
  public Step(
      Kind kind,
      List<Integer> sends,
      List<Integer> receives,
      List<Move> moves,
      List<Long> operands) {
    this(kind, sends, receives, moves, operands, 0);
  }

  /** The same step with a lag. */
  public Step lagging(int rounds) {
    return new Step(kind, sends, receives, moves, operands, rounds);
  }

  /** A step that moves nothing. */
  public static Step signal(Kind kind, List<Integer> sends, List<Integer> receives) {
    return new Step(kind, sends, receives, List.of(), List.of());
  }

  /** The step that runs these moves, no two of which may use the same slot. */
  public static Step of(List<Move> moves) {
    List<Integer> sends = new ArrayList<>();
    List<Integer> receives = new ArrayList<>();
    for (Move move : moves) {
      addPeers(move.to(), sends);
      addPeers(move.from(), receives);
    }
    return new Step(Kind.DATA, sends, receives, moves, List.of());
  }

  /** The FIFO that it uses. */
  public Port.Fifo fifo() {
    return kind == Kind.OFFER ? Port.Fifo.OFFERS : Port.Fifo.DATA;
  }

  int words() {
    int words = 2 + operands.size();
    for (Move move : moves) {
      words += move.words();
    }
    return words;
  }

  private static void addPeers(List<Move.Operand> operands, List<Integer> peers) {
    for (Move.Operand operand : operands) {
      if (operand instanceof Move.Slot slot) {
        peers.add(slot.peer());
      }
    }
  }
}
