package dev.muster.harness;

import dev.muster.Backend;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * Which ranks share a process.
 *
 * @param processOfRank for each rank, its process. Processes are numbered from 0 without a gap
 */
public record Layout(List<Integer> processOfRank) {
  /** Checks the numbers. */
  public Layout {
    processOfRank = List.copyOf(processOfRank);
    requireCount(processOfRank.size());
    TreeSet<Integer> processes = new TreeSet<>(processOfRank);
    if (processes.first() != 0 || processes.last() != processes.size() - 1) {
      throw new IllegalArgumentException(
          "number processes from 0 without a gap, not as in " + processOfRank);
    }
  }

  /** All ranks in one process. */
  public static Layout threads(int ranks) {
    return packed(ranks, Backend.MAX_RANKS);
  }

  /** A process for each rank. */
  public static Layout processes(int ranks) {
    return packed(ranks, 1);
  }

  /** Consecutive ranks share a process, this many in each. */
  public static Layout packed(int ranks, int perProcess) {
    requireCount(ranks);
    if (perProcess < 1) {
      throw new IllegalArgumentException("a process has at least 1 rank, not " + perProcess);
    }
    return new Layout(IntStream.range(0, ranks).mapToObj(rank -> rank / perProcess).toList());
  }

  /** The number of ranks. */
  public int ranks() {
    return processOfRank.size();
  }

  /** The number of processes. */
  public int processCount() {
    return Collections.max(processOfRank) + 1;
  }

  /** A process's ranks, ascending. */
  public List<Integer> ranksIn(int process) {
    return IntStream.range(0, ranks())
        .filter(r -> processOfRank.get(r) == process)
        .boxed()
        .toList();
  }

  /** The ranks in this rank's process, itself included. */
  public List<Integer> ranksBeside(int rank) {
    return ranksIn(processOfRank.get(rank));
  }

  /** The layout of the first so many ranks. */
  public Layout first(int ranks) {
    List<Integer> kept = processOfRank.subList(0, ranks);
    List<Integer> processes = kept.stream().distinct().toList();
    return new Layout(kept.stream().map(processes::indexOf).toList());
  }

  private static void requireCount(int ranks) {
    if (ranks < 1 || ranks > Backend.MAX_RANKS) {
      throw new IllegalArgumentException(
          "a job has from 1 to " + Backend.MAX_RANKS + " ranks, not " + ranks);
    }
  }
}
