package dev.muster.core.collective;

import dev.muster.core.control.Board;
import dev.muster.core.control.Job;
import dev.muster.core.link.Links;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.List;

/**
 * The words through which a rank passes the two barriers of a round.
 *
 * <p>A waiter resets its word, so steps hold no count and can be run again. That is safe because
 * the barriers alternate: a peer sets a word again only after passing the other barrier, for which
 * this rank signalled after its reset.
 */
public record Barriers(List<List<Long>> toSet, List<List<Long>> toAwait) {
  /** Words on the board, which the host can release and a stream can wait on. */
  public static Barriers onBoard(Job job, long boardAddress, Links links) {
    return of(job, boardAddress, links, false);
  }

  /** Words in device memory wherever the link is there, for kernels that spin. */
  public static Barriers nearest(Job job, long boardAddress, Links links) {
    return of(job, boardAddress, links, true);
  }

  /** Adds a barrier. Ranks whose signatures differ halt at it. */
  void add(List<Step> steps, int phase, int signature) {
    if (!toSet.get(phase).isEmpty()) {
      steps.add(new Step.Signal(toSet.get(phase), signature));
      steps.add(new Step.Wait(toAwait.get(phase), signature));
    }
  }

  private static Barriers of(Job job, long boardAddress, Links links, boolean useDevice) {
    int rank = job.rank();
    List<List<Long>> toSet = new ArrayList<>();
    List<List<Long>> toAwait = new ArrayList<>();
    for (int phase = 0; phase < Board.PHASES; phase++) {
      toSet.add(new ArrayList<>());
      toAwait.add(new ArrayList<>());
      for (int peer = 0; peer < job.size(); peer++) {
        if (peer != rank && useDevice && links.isOnDevice(peer)) {
          toSet.getLast().add(links.remote(peer) + links.layout().signal(phase, rank));
          toAwait.getLast().add(links.local(peer) + links.layout().signal(phase, peer));
        } else if (peer != rank) {
          toSet.getLast().add(boardAddress + job.board().signal(peer, phase, rank));
          toAwait.getLast().add(boardAddress + job.board().signal(rank, phase, peer));
        }
      }
    }
    return new Barriers(toSet, toAwait);
  }
}
