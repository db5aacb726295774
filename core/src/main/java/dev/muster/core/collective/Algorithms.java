package dev.muster.core.collective;

import dev.muster.Transfer;
import dev.muster.core.control.Job;
import dev.muster.core.link.LinkBuffer;
import dev.muster.core.link.Links;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.List;

/** Chooses an algorithm by size and links. Whether ranks share a GPU plays no part. */
final class Algorithms {
  /** Up to this many bytes pushed by a rank, saving a barrier is worth a copy. */
  static final long SMALL_IN_BUFFERS = 16 << 10;

  /** Up to this many, it is worth moving every byte to every rank. */
  private static final long SMALL = 256 << 10;

  private Algorithms() {}

  static Algorithm choose(Call.Transfers call, Job job, Links links, SharedBuffers buffers) {
    List<Pair> pairs = new ArrayList<>();
    List<Step> toSelf = new ArrayList<>();
    for (Pair pair : Pair.among(call.transfers(), job.rank())) {
      if (pair.peer() != job.rank()) {
        pairs.add(pair);
        continue;
      }
      for (int i = 0; i < pair.sends().size(); i++) {
        Transfer send = pair.sends().get(i);
        toSelf.add(
            new Step.Copy(pair.receives().get(i).address(), send.address(), Pair.bytes(send)));
      }
    }
    Pairwise staged = new Pairwise(pairs, toSelf, List.of(), links.layout().slotBytes());
    Admission admission = new Admission(job, buffers, staged);
    return !buffers.isEmpty() && admission.isNeeded() ? admission : staged;
  }

  static Algorithm choose(Shape shape, Links links, List<Integer> ring) {
    LinkBuffer layout = links.layout();
    int ranks = layout.ranks();
    long pushed = shape.bytes() * (ranks - 1);
    if (ranks == 1) {
      return new Local(
          shape.bytes() == 0 || shape.send().address() == shape.receive().address()
              ? List.of()
              : List.of(
                  new Step.Copy(shape.receive().address(), shape.send().address(), shape.bytes())));
    } else if (!shape.shared().isEmpty()
        && (pushed > SMALL_IN_BUFFERS || shape.bytes() > layout.slotBytes())) {
      return new Direct(shape);
    } else if (ranks == 2 || (pushed <= SMALL && shape.bytes() <= layout.slotBytes())) {
      return new OneShot(shape, layout);
    }
    boolean allLinked = links.reachEverywhere() || RoundTheRing.pieceBytes(shape, layout) == 0;
    return switch (shape.kind()) {
      case BROADCAST, REDUCE -> new TwoShot(shape, layout);
      case ALL_REDUCE ->
          allLinked ? new TwoShot(shape, layout) : new RoundTheRing(shape, layout, ring);
      case ALL_GATHER, REDUCE_SCATTER ->
          allLinked ? new OneShot(shape, layout) : new RoundTheRing(shape, layout, ring);
      case ALL_TO_ALL -> new OneShot(shape, layout);
    };
  }
}
