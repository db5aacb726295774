package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Internal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * Which ranks share a process, and which processes a host. A count out of range is an {@link
 * IllegalArgumentException}.
 *
 * @param processOfRank for each rank, its process. Processes are numbered from 0 without a gap
 * @param hostOfProcess for each process, its simulated host; or none, to leave it to the machine
 */
public record Layout(List<Integer> processOfRank, List<Integer> hostOfProcess) {
  /** Checks the numbers. */
  @Internal
  public Layout {
    processOfRank = List.copyOf(processOfRank);
    hostOfProcess = List.copyOf(hostOfProcess);
    requireCount(processOfRank.size());
    TreeSet<Integer> processes = new TreeSet<>(processOfRank);
    if (processes.first() != 0 || processes.last() != processes.size() - 1) {
      throw new IllegalArgumentException(
          "number processes from 0 without a gap, not as in " + processOfRank);
    } else if (!hostOfProcess.isEmpty()
        && (hostOfProcess.size() != processes.size() || Collections.min(hostOfProcess) < 0)) {
      throw new IllegalArgumentException(
          "give each of the " + processes.size() + " processes a host, from 0");
    }
  }

  /** Processes that run where the machine puts them: on its first host, as a rule. */
  public Layout(List<Integer> processOfRank) {
    this(processOfRank, List.of());
  }

  /** All ranks in one process. */
  public static Layout threads(int ranks) {
    return packed(ranks, Integer.MAX_VALUE);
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

  /** Deals the ranks to hosts in even runs. A process that would span two hosts becomes two. */
  public Layout onHosts(int hosts) {
    if (hosts < 1 || hosts > ranks()) {
      throw new IllegalArgumentException(
          ranks() + " ranks fill from 1 to " + ranks() + " hosts, not " + hosts);
    }
    Map<List<Integer>, Integer> numbers = new LinkedHashMap<>();
    List<Integer> processes = new ArrayList<>();
    for (int rank = 0; rank < ranks(); rank++) {
      List<Integer> place = List.of((int) ((long) rank * hosts / ranks()), processOfRank.get(rank));
      numbers.putIfAbsent(place, numbers.size());
      processes.add(numbers.get(place));
    }
    return new Layout(processes, numbers.keySet().stream().map(List::getFirst).toList());
  }

  /** The number of hosts, up to the last that has a rank. */
  public int hostCount() {
    return hostOfProcess.isEmpty() ? 1 : Collections.max(hostOfProcess) + 1;
  }

  /** A rank's host. */
  public int hostOf(int rank) {
    return hostOfProcess.isEmpty() ? 0 : hostOfProcess.get(processOfRank.get(rank));
  }

  /** The ranks on this rank's host, itself included. */
  @Internal
  public List<Integer> ranksOnHostOf(int rank) {
    return IntStream.range(0, ranks()).filter(r -> hostOf(r) == hostOf(rank)).boxed().toList();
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
  @Internal
  public List<Integer> ranksBeside(int rank) {
    return ranksIn(processOfRank.get(rank));
  }

  /** The layout of the first so many ranks. */
  @Internal
  public Layout first(int ranks) {
    List<Integer> kept = processOfRank.subList(0, ranks);
    List<Integer> processes = kept.stream().distinct().toList();
    return new Layout(
        kept.stream().map(processes::indexOf).toList(),
        hostOfProcess.isEmpty()
            ? hostOfProcess
            : processes.stream().map(hostOfProcess::get).toList());
  }

  private static void requireCount(int ranks) {
    if (ranks < 1 || ranks > Backend.MAX_RANKS_ACROSS_HOSTS) {
      throw new IllegalArgumentException(
          "a job has from 1 to " + Backend.MAX_RANKS_ACROSS_HOSTS + " ranks, not " + ranks);
    }
  }
}
