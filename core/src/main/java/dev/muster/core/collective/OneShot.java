package dev.muster.core.collective;

import dev.muster.core.link.LinkBuffer;
import java.util.List;

/**
 * Each rank pushes a chunk into the link buffer of every rank that needs it, and after a single
 * barrier makes its result from what it was given.
 */
record OneShot(Shape shape, LinkBuffer layout) implements Algorithm {
  @Override
  public long rounds() {
    return Span.chunks(shape.bytes(), layout.slotBytes());
  }

  @Override
  public void write(long round, Script script) {
    Span chunk = Span.chunk(shape.bytes(), layout.slotBytes(), round);
    long send = shape.send().address() + chunk.start();
    push(script, send, chunk.bytes());
    script.barrier();
    finish(script, send, shape.receive().address() + chunk.start(), chunk.bytes());
  }

  private void push(Script script, long send, long bytes) {
    boolean isRoot = script.rank() == shape.root();
    switch (shape.kind()) {
      case BROADCAST -> script.copy(script.outboxes(), send, isRoot ? bytes : 0);
      case REDUCE -> script.copy(script.outbox(shape.root()), send, isRoot ? 0 : bytes);
      case ALL_REDUCE, ALL_GATHER -> script.copy(script.outboxes(), send, bytes);
      case REDUCE_SCATTER, ALL_TO_ALL -> {
        for (int peer : script.peers()) {
          script.copy(script.outbox(peer), send + peer * shape.bytes(), bytes);
        }
      }
    }
  }

  private void finish(Script script, long send, long receive, long bytes) {
    boolean isRoot = script.rank() == shape.root();
    long ownBlock = script.rank() * shape.bytes();
    switch (shape.kind()) {
      case BROADCAST -> script.copy(receive, isRoot ? send : script.inbox(shape.root()), bytes);
      case REDUCE ->
          script.combine(shape, List.of(receive), script.inboxes(send), isRoot ? bytes : 0);
      case ALL_REDUCE -> script.combine(shape, List.of(receive), script.inboxes(send), bytes);
      case REDUCE_SCATTER ->
          script.combine(shape, List.of(receive), script.inboxes(send + ownBlock), bytes);
      case ALL_GATHER, ALL_TO_ALL -> {
        List<Long> blocks =
            script.inboxes(shape.kind() == Shape.Kind.ALL_GATHER ? send : send + ownBlock);
        for (int rank = 0; rank < blocks.size(); rank++) {
          script.copy(receive + rank * shape.bytes(), blocks.get(rank), bytes);
        }
      }
    }
  }
}
