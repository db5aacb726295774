package dev.muster.core.collective;

import dev.muster.platform.Step;
import java.util.List;

/**
 * Works in the buffers that all ranks have mapped, with no staging copy: one barrier lets peers in,
 * and another says that they have left. An all-reduce is two shots in one pass, as each rank
 * combines one slice of all inputs and writes it to all outputs.
 */
record Direct(Shape shape) implements Algorithm {
  @Override
  public long rounds() {
    return 1;
  }

  @Override
  public void write(long round, Script script) {
    Operand send = shape.send();
    Operand receive = shape.receive();
    long bytes = shape.bytes();
    long ownBlock = script.rank() * bytes;
    boolean isRoot = script.rank() == shape.root();
    script.barrier();
    switch (shape.kind()) {
      case BROADCAST -> script.copy(receive.everywhere(), send.address(), isRoot ? bytes : 0);
      case REDUCE ->
          script.combine(shape, List.of(receive.address()), send.everywhere(), isRoot ? bytes : 0);
      case ALL_REDUCE -> {
        Span own = new Span(0, bytes).slice(script.rank(), script.ranks());
        script.combine(
            shape,
            receive.plus(own.start()).everywhere(),
            send.plus(own.start()).everywhere(),
            own.bytes());
      }
      case ALL_GATHER -> script.copy(receive.plus(ownBlock).everywhere(), send.address(), bytes);
      case REDUCE_SCATTER ->
          script.combine(
              shape, List.of(receive.address()), send.plus(ownBlock).everywhere(), bytes);
      case ALL_TO_ALL -> {
        script.copy(receive.address() + ownBlock, send.address() + ownBlock, bytes);
        for (int peer : script.peers()) {
          long to = receive.everywhere().get(peer) + ownBlock;
          long from = send.address() + peer * bytes;
          if (shape.swaps()) {
            Span half = new Span(0, bytes).slice(script.rank() < peer ? 0 : 1, 2);
            script.add(new Step.Swap(to + half.start(), from + half.start(), half.bytes()));
          } else {
            script.copy(to, from, bytes);
          }
        }
      }
    }
    script.barrier();
  }
}
