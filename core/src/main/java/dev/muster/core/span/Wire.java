package dev.muster.core.span;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.device.Cpu;
import dev.muster.core.device.Processor;
import dev.muster.core.memory.Segments;
import dev.muster.core.network.Piece;
import dev.muster.core.network.Transport;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** Moves a processor's memory over the network. A GPU's passes through pinned host memory. */
final class Wire {
  /** Both ends cut legs into pieces of this size, so a GPU rank can talk to a CPU rank. */
  static final long PIECE_BYTES = 1 << 20;

  private static final long ALIGNMENT = 16;

  private final Transport transport;
  private final Processor processor;
  private final Workspace staging;

  /** {@code memory} must unwind after the transport. */
  Wire(Platform platform, Transport transport, Processor processor, Owner memory) {
    this.transport = transport;
    this.processor = processor;
    this.staging =
        new Workspace(
            bytes -> {
              long address = Segments.mapPrivate(platform, bytes, memory);
              var _ = processor.pin(address, bytes, memory);
              transport.register(address, bytes);
              return address;
            });
  }

  /** Waits for the node's earlier work, and then until all legs have been sent or received. */
  void exchange(Node node, List<Leg> sends, List<Leg> receives) {
    List<List<Piece>> out = rounds(sends);
    List<List<Piece>> in = rounds(receives);
    if (processor instanceof Cpu) {
      transport.exchange(
          out.stream().flatMap(List::stream).toList(), in.stream().flatMap(List::stream).toList());
      return;
    }
    for (int round = 0; round < Math.max(out.size(), in.size()); round++) {
      staged(
          node,
          round < out.size() ? out.get(round) : List.of(),
          round < in.size() ? in.get(round) : List.of());
    }
  }

  boolean offersAllReduce(DataType type, ReduceOp op) {
    return transport.offersAllReduce(type, op);
  }

  /** Has the network itself reduce. */
  void allReduce(
      Node node,
      List<Integer> leaders,
      long from,
      long to,
      long count,
      DataType type,
      ReduceOp op) {
    long bytes = count * type.bytes();
    long host = staging.ofAtLeast(bytes);
    long seen = processor.pinned(host);
    node.copy(seen, from, bytes);
    node.collectives().drain();
    transport.allReduce(leaders, host, count, type, op, node.signature());
    node.copy(to, seen, bytes);
  }

  private void staged(Node node, List<Piece> sends, List<Piece> receives) {
    long host = staging.ofAtLeast(room(sends) + room(receives));
    long toDevice = processor.pinned(host) - host;
    List<Piece> out = placed(sends, host);
    List<Piece> in = placed(receives, host + room(sends));
    node.run(
        copies(
            sends,
            out,
            (own, staged) ->
                new Step.Copy(staged.address() + toDevice, own.address(), own.bytes())));
    // This also waits for the copies that emptied the staging memory last time.
    node.collectives().drain();
    transport.exchange(out, in);
    node.run(
        copies(
            receives,
            in,
            (own, staged) ->
                new Step.Copy(own.address(), staged.address() + toDevice, own.bytes())));
  }

  /** Round n has each peer's nth piece, and so is the same round at both ends. */
  private static List<List<Piece>> rounds(List<Leg> legs) {
    List<List<Piece>> rounds = new ArrayList<>();
    Map<Integer, Integer> pieces = new HashMap<>();
    for (Leg leg : legs) {
      // The length is signed too, since legs of different lengths can start with equal pieces.
      int signed = 31 * leg.signature() + Long.hashCode(leg.bytes());
      for (long offset = 0; offset == 0 || offset < leg.bytes(); offset += PIECE_BYTES) {
        int round = pieces.merge(leg.peer(), 1, Integer::sum) - 1;
        if (round == rounds.size()) {
          rounds.add(new ArrayList<>());
        }
        rounds
            .get(round)
            .add(
                new Piece(
                    leg.peer(),
                    leg.address() + offset,
                    Math.min(PIECE_BYTES, leg.bytes() - offset),
                    signed));
      }
    }
    return rounds;
  }

  private static List<Piece> placed(List<Piece> pieces, long start) {
    List<Piece> placed = new ArrayList<>();
    long next = start;
    for (Piece piece : pieces) {
      placed.add(new Piece(piece.rank(), next, piece.bytes(), piece.signature()));
      next += room(List.of(piece));
    }
    return placed;
  }

  private static long room(List<Piece> pieces) {
    return pieces.stream()
        .mapToLong(piece -> Math.ceilDiv(piece.bytes(), ALIGNMENT) * ALIGNMENT)
        .sum();
  }

  private static List<Step> copies(
      List<Piece> own, List<Piece> staged, BiFunction<Piece, Piece, Step> copy) {
    return IntStream.range(0, own.size())
        .filter(i -> own.get(i).bytes() > 0)
        .mapToObj(i -> copy.apply(own.get(i), staged.get(i)))
        .toList();
  }
}
