package dev.muster.core.collective;

import dev.muster.core.link.LinkBuffer;
import dev.muster.core.link.Links;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.List;

/**
 * Where an algorithm writes its steps.
 *
 * <p>Barriers alternate between two phases, across operations too. Each phase has its own signal
 * words, and its own area in every link buffer. What a rank pushes before a barrier is read between
 * that barrier and the next, and the area is written again only after that one. So neither words
 * nor areas need any other guard, and an operation can end without a closing barrier.
 */
final class Script {

  private final List<Step> steps = new ArrayList<>();
  private final Links links;
  private final LinkBuffer layout;
  private final Barriers barriers;
  private final int signature;
  private int phase;

  Script(Links links, Barriers barriers, int signature, int phase) {
    this.links = links;
    this.layout = links.layout();
    this.barriers = barriers;
    this.signature = signature;
    this.phase = phase;
  }

  List<Step> steps() {
    return steps;
  }

  /** That of the next barrier. */
  int phase() {
    return phase;
  }

  void phase(int next) {
    phase = next;
  }

  int rank() {
    return barriers.rank();
  }

  int ranks() {
    return layout.ranks();
  }

  /** From the next rank on, so that not all write to the same peer at once. */
  int[] peers() {
    int[] peers = new int[ranks() - 1];
    for (int i = 0; i < peers.length; i++) {
      peers[i] = (rank() + 1 + i) % ranks();
    }
    return peers;
  }

  /** This rank's slot at a peer, for the next barrier. */
  long outbox(int peer) {
    return links.remote(peer) + layout.slot(phase, rank());
  }

  List<Long> outboxes() {
    List<Long> outboxes = new ArrayList<>();
    for (int peer : peers()) {
      outboxes.add(outbox(peer));
    }
    return outboxes;
  }

  /** What a peer pushed before the last barrier. */
  long inbox(int peer) {
    return links.local(peer) + layout.slot(phase ^ 1, peer);
  }

  /** Every rank's part, in the order of ranks, given where this rank's own is. */
  List<Long> inboxes(long own) {
    List<Long> inboxes = new ArrayList<>();
    for (int from = 0; from < ranks(); from++) {
      inboxes.add(from == rank() ? own : inbox(from));
    }
    return inboxes;
  }

  /** All slots at a peer as one, for the next barrier. */
  long outboxArea(int peer) {
    return links.remote(peer) + layout.slot(phase, 0);
  }

  /** The area that a peer is filling for the next barrier. */
  long comingArea(int peer) {
    return links.local(peer) + layout.slot(phase, 0);
  }

  /** The area that a peer filled before the last barrier. */
  long inboxArea(int peer) {
    return links.local(peer) + layout.slot(phase ^ 1, 0);
  }

  /** A barrier between all ranks. Those whose signatures differ halt at it. */
  void barrier() {
    List<Long> toSet = new ArrayList<>();
    List<Long> toAwait = new ArrayList<>();
    for (int peer : peers()) {
      toSet.add(barriers.toSet(phase, peer));
      toAwait.add(barriers.toAwait(phase, peer));
    }
    steps.add(new Step.Signal(toSet, signature));
    steps.add(new Step.Wait(toAwait, signature));
    phase ^= 1;
  }

  /** A barrier with each of some ranks. */
  void barrier(List<Pair> pairs) {
    for (Pair pair : pairs) {
      steps.add(new Step.Signal(List.of(barriers.toSet(phase, pair.peer())), pair.signature()));
    }
    for (Pair pair : pairs) {
      steps.add(new Step.Wait(List.of(barriers.toAwait(phase, pair.peer())), pair.signature()));
    }
    phase ^= 1;
  }

  void copy(long to, long from, long bytes) {
    copy(List.of(to), from, bytes);
  }

  /** Leaves out what is empty or already in place. */
  void copy(List<Long> to, long from, long bytes) {
    List<Long> others = new ArrayList<>(to);
    others.remove(Long.valueOf(from));
    if (bytes > 0 && !others.isEmpty()) {
      steps.add(new Step.Copy(others, from, bytes));
    }
  }

  /** Makes a result from one part of each rank. */
  void combine(Shape shape, List<Long> to, List<Long> parts, long bytes) {
    add(shape.result(to, parts, bytes, shape.type(), ranks()));
  }

  void add(Step step) {
    if (!(step instanceof Step.Move move) || move.bytes() > 0) {
      steps.add(step);
    }
  }
}
