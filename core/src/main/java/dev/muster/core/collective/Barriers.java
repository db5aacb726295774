package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.link.Links;
import java.util.List;

/**
 * The words through which a rank passes barriers with each peer. A waiter resets its word, so steps
 * hold no count and can be run again.
 *
 * @param board where the rank's processor sees the board
 * @param nearest whether to use device memory wherever the link is there, for kernels that spin;
 *     the board's words are slower, but a stream can wait on them and the host release them
 */
record Barriers(Job job, Links links, long board, boolean nearest) {
  int rank() {
    return job.rank();
  }

  long toSet(int phase, int peer) {
    return nearest && links.isOnDevice(peer)
        ? links.remote(peer) + links.layout().signal(phase, rank())
        : board + job.board().signal(peer, phase, rank());
  }

  long toAwait(int phase, int peer) {
    return nearest && links.isOnDevice(peer)
        ? links.local(peer) + links.layout().signal(phase, peer)
        : board + job.board().signal(rank(), phase, peer);
  }

  /** The ranks that set these words of the board. */
  int[] setters(List<Long> awaited) {
    int[] ranks = new int[awaited.size()];
    for (int i = 0; i < ranks.length; i++) {
      ranks[i] = job.board().setter(rank(), awaited.get(i) - board);
    }
    return ranks;
  }
}
