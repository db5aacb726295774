package dev.muster.core.collective;

import dev.muster.core.link.LinkBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A broadcast, reduce or all-reduce through the link buffers, in which each rank serves one slice
 * of a chunk: first it is given that slice, and then it passes the result on.
 */
record TwoShot(Shape shape, LinkBuffer layout) implements Algorithm {
  @Override
  public long rounds() {
    return Span.chunks(shape.bytes(), layout.areaBytes());
  }

  @Override
  public void write(long round, Script script) {
    Span chunk = Span.chunk(shape.bytes(), layout.areaBytes(), round);
    boolean isRoot = script.rank() == shape.root();
    boolean gives = isRoot || shape.kind() != Shape.Kind.BROADCAST;
    boolean gets = isRoot || shape.kind() != Shape.Kind.REDUCE;
    for (int peer : script.peers()) {
      Span slice = chunk.slice(peer, script.ranks());
      script.copy(
          script.outbox(peer), shape.send().address() + slice.start(), gives ? slice.bytes() : 0);
    }
    script.barrier();
    serve(script, chunk.slice(script.rank(), script.ranks()), gets);
    script.barrier();
    for (int peer : script.peers()) {
      Span slice = chunk.slice(peer, script.ranks());
      script.copy(
          shape.receive().address() + slice.start(), script.inbox(peer), gets ? slice.bytes() : 0);
    }
  }

  private void serve(Script script, Span own, boolean gets) {
    List<Long> targets = new ArrayList<>();
    if (gets) {
      targets.add(shape.receive().address() + own.start());
    }
    for (int peer : script.peers()) {
      if (peer == shape.root() || shape.kind() != Shape.Kind.REDUCE) {
        targets.add(script.outbox(peer));
      }
    }
    List<Long> parts = script.inboxes(shape.send().address() + own.start());
    if (shape.kind() == Shape.Kind.BROADCAST) {
      script.copy(targets, parts.get(shape.root()), own.bytes());
    } else {
      script.combine(shape, targets, parts, own.bytes());
    }
  }
}
