package dev.muster.core.plan;

import java.util.Collections;
import java.util.List;

/**
 * How the GPU ranks of a job may wait for each other.
 *
 * <p>A kernel may spin only for one that can run beside it. That is certain on separate GPUs, and
 * never so for processes on one GPU, which take turns. In one context it depends on the streams.
 * Graphs are an exception: they spin wherever there is a crowd.
 *
 * @param crowd the ranks that meet on the host at each collective: all GPU ranks, or none if no
 *     rank's work can hold up another's
 * @param neverSpin whether spinning is ruled out outside graphs, whatever the streams
 * @param tooFewQueues whether some context has more ranks than hardware queues
 * @param contexts for each rank, the lowest rank with the same context
 */
public record Turns(
    List<Integer> crowd, boolean neverSpin, boolean tooFewQueues, List<Integer> contexts) {
  public static Turns of(Plan plan) {
    List<RankFacts> onGpus = plan.ranks().stream().filter(rank -> rank.gpu().isPresent()).toList();
    boolean sharedContext = false;
    boolean takingTurns = false;
    boolean tooFewQueues = false;
    for (RankFacts rank : onGpus) {
      long onGpu = onGpus.stream().filter(rank::sharesGpu).count();
      long inContext = onGpus.stream().filter(rank::sharesContext).count();
      sharedContext |= inContext > 1;
      takingTurns |= onGpu > inContext;
      tooFewQueues |= inContext > rank.gpu().orElseThrow().spinningStreams();
    }
    return new Turns(
        sharedContext || tooFewQueues ? onGpus.stream().map(RankFacts::rank).toList() : List.of(),
        takingTurns || tooFewQueues,
        tooFewQueues,
        plan.ranks().stream()
            .map(
                rank -> onGpus.stream().filter(rank::sharesContext).findFirst().orElse(rank).rank())
            .toList());
  }

  /** The lower ranks in this one's context. */
  public int place(int rank) {
    return Collections.frequency(contexts.subList(0, rank), contexts.get(rank));
  }

  /** The ranks in this one's context, itself included. */
  public int sharers(int rank) {
    return Collections.frequency(contexts, contexts.get(rank));
  }
}
