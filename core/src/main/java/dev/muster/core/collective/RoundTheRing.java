package dev.muster.core.collective;

import dev.muster.DataType;
import dev.muster.core.link.LinkBuffer;
import dev.muster.platform.Step;
import java.util.List;

/**
 * A reduce-scatter, an all-gather, or both as an all-reduce, in which data moves only from each
 * rank to the next in the ring. Each rank owns one piece of a round.
 *
 * <p>Partial results travel in the accumulator type. Where that is wider than the elements, half of
 * an area holds the rank's own part, widened a step ahead.
 */
record RoundTheRing(Shape shape, LinkBuffer layout, List<Integer> ring) implements Algorithm {
  @Override
  public long rounds() {
    return Span.chunks(shape.bytes(), roundBytes());
  }

  @Override
  public void write(long round, Script script) {
    if (round == 0) {
      // The next rank's whole area is about to be written, and not just this rank's slot in it.
      script.barrier();
    }
    Span chunk = Span.chunk(shape.bytes(), roundBytes(), round);
    Span own = piece(script, chunk, 0);
    long receive = shape.receive().address();
    switch (shape.kind()) {
      case REDUCE_SCATTER -> {
        List<Long> parts = reduce(script, chunk);
        finish(script, List.of(receive + chunk.start()), parts, own);
      }
      case ALL_GATHER -> {
        script.copy(
            List.of(receive + own.start(), outbox(script)),
            shape.send().address() + chunk.start(),
            own.bytes());
        gather(script, chunk);
      }
      default -> {
        List<Long> parts = reduce(script, chunk);
        finish(script, List.of(receive + own.start(), outbox(script)), parts, own);
        gather(script, chunk);
      }
    }
  }

  /** Passes partial results on, and gives the two parts that make this rank's piece. */
  private List<Long> reduce(Script script, Span chunk) {
    DataType wide = shape.type().accumulator();
    Span first = piece(script, chunk, 1);
    widen(script, outbox(script), first);
    for (int behind = 2; ; behind++) {
      Span piece = piece(script, chunk, behind);
      long own = shape.send().address() + piece.start();
      if (widens()) {
        own = script.comingArea(neighbour(script, -1)) + wideBytes();
        widen(script, own, piece);
      }
      script.barrier();
      List<Long> parts = List.of(script.inboxArea(neighbour(script, -1)), own);
      if (behind == ring.size()) {
        return parts;
      }
      script.add(
          new Step.Reduce(List.of(outbox(script)), parts, count(piece), wide, wide, shape.op(), 1));
    }
  }

  private void finish(Script script, List<Long> to, List<Long> parts, Span own) {
    script.add(shape.result(to, parts, own.bytes(), shape.type().accumulator(), ring.size()));
  }

  private void gather(Script script, Span chunk) {
    for (int behind = 1; behind < ring.size(); behind++) {
      script.barrier();
      Span piece = piece(script, chunk, behind);
      long place = shape.receive().address() + piece.start();
      script.copy(
          behind < ring.size() - 1 ? List.of(place, outbox(script)) : List.of(place),
          script.inboxArea(neighbour(script, -1)),
          piece.bytes());
    }
  }

  private void widen(Script script, long to, Span piece) {
    long from = shape.send().address() + piece.start();
    DataType type = shape.type();
    if (widens()) {
      script.add(
          new Step.Reduce(
              List.of(to), List.of(from), count(piece), type, type.accumulator(), shape.op(), 1));
    } else {
      script.copy(to, from, piece.bytes());
    }
  }

  /** The piece of the rank this far behind in the ring, within the operand that has all pieces. */
  private Span piece(Script script, Span chunk, int behind) {
    int owner = neighbour(script, -behind);
    return shape.kind() == Shape.Kind.ALL_REDUCE
        ? chunk.slice(owner, ring.size())
        : new Span(owner * shape.bytes() + chunk.start(), chunk.bytes());
  }

  private long outbox(Script script) {
    return script.outboxArea(neighbour(script, 1));
  }

  private int neighbour(Script script, int ahead) {
    return ring.get(Math.floorMod(ring.indexOf(script.rank()) + ahead, ring.size()));
  }

  private long count(Span piece) {
    return piece.bytes() / shape.type().bytes();
  }

  private boolean widens() {
    return shape.kind() != Shape.Kind.ALL_GATHER && shape.type().accumulator() != shape.type();
  }

  private long roundBytes() {
    return pieceBytes(shape, layout) * (shape.kind() == Shape.Kind.ALL_REDUCE ? ring.size() : 1);
  }

  private long wideBytes() {
    return pieceBytes(shape, layout) * growth(shape);
  }

  /** The most that one piece can have. The smallest link buffers leave no room: then 0. */
  static long pieceBytes(Shape shape, LinkBuffer layout) {
    int growth = growth(shape);
    return layout.areaBytes() / (growth == 1 ? 1 : 2 * growth) / Span.ALIGNMENT * Span.ALIGNMENT;
  }

  private static int growth(Shape shape) {
    return shape.kind() == Shape.Kind.ALL_GATHER
        ? 1
        : shape.type().accumulator().bytes() / shape.type().bytes();
  }
}
