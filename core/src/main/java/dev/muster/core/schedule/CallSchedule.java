package dev.muster.core.schedule;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.plan.RankTable;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * One rank's part in a call: the kernels that it runs, one after another. A new algorithm starts in
 * {@link #of}.
 */
public record CallSchedule(List<Kernel> kernels) {
  /** Across hosts each pair costs connections, so only this few ranks all talk to each other. */
  private static final int MAX_ONE_SHOT_ACROSS_HOSTS = 4;

  /** In a mesh, and between two ranks, one shot shares no link, and so pays up to a larger size. */
  private static final int MESH_FACTOR = 4;

  /** Up to this size, few hops matter more than even loads. */
  private static final long TREE_BYTES = 32 << 10;

  /**
   * Tracks of loops, as a {@link StepList} has them.
   *
   * @param peers all that they name, ascending. This rank itself stands for CollNet
   */
  public record Kernel(List<List<Loop>> tracks, List<Integer> peers) {}

  /** Chooses by size and wiring, alike on all ranks. Only the use of memory in place may differ. */
  public static CallSchedule of(StreamCall call, Topology topology, Reach reach) {
    if (call.kind() == StreamCall.Kind.EXCHANGE) {
      return Exchanges.schedule(call.transfers(), topology, reach);
    }
    Loops loops = Loops.of(topology, call);
    List<Loop> track = collective(call, topology, loops, reach);
    List<Kernel> kernels = new ArrayList<>();
    int start = 0;
    for (int end = 1; end <= track.size(); end++) {
      if (end == track.size() || !fits(List.of(track.subList(start, end + 1)), topology)) {
        kernels.add(kernel(List.of(track.subList(start, end)), topology));
        start = end;
      }
    }
    return new CallSchedule(kernels);
  }

  /** Copies within the memory that a rank reaches, which involve no peer. */
  public static Kernel copies(List<Move> moves, int blocks) {
    long longest = moves.stream().mapToLong(Move::count).max().orElse(0);
    Topology alone =
        new Topology(
            0, RankTable.ofOneNode(1), List.of(0), true, true, blocks, 0, 0, (_, _) -> false);
    Loops loops = new Loops(alone, DataType.UINT8, ReduceOp.SUM, new Loop.Signature(0, 0));
    return new Kernel(
        List.of(List.of(loops.unstaged(List.of(Step.of(moves)), longest))), List.of());
  }

  private static List<Loop> collective(
      StreamCall call, Topology topology, Loops loops, Reach reach) {
    int ranks = topology.ranks();
    boolean oneNode = topology.table().nodes() == 1;
    AllPairs allPairs = new AllPairs(call, topology, loops);
    Trees trees = new Trees(call, topology, loops);
    if (ranks == 1) {
      return allPairs.alone();
    } else if (trees.suitsCollNet()) {
      return List.of(trees.agreement(), trees.throughCollNet());
    } else if (ranks <= (oneNode ? Topology.MAX_MESH : MAX_ONE_SHOT_ACROSS_HOSTS)
        && call.blockBytes() * (ranks - 1)
            <= topology.oneShotBytes()
                * ((ranks == 2 && oneNode) || topology.inPlace() ? MESH_FACTOR : 1)) {
      return allPairs.loops(true);
    }
    boolean small = call.blockBytes() <= TREE_BYTES && !(oneNode && topology.mesh());
    List<Loop> staged =
        switch (call.kind()) {
          case ALL_REDUCE, BROADCAST, REDUCE -> small ? trees.shallow() : trees.sliced();
          case ALL_GATHER, REDUCE_SCATTER ->
              oneNode && topology.mesh() ? allPairs.loops(false) : trees.sliced();
          default -> allPairs.loops(false);
        };
    if (topology.inPlace()) {
      return new InPlace(call, topology, loops).orElse(staged, reach);
    } else if (!call.kind().hasRoot()) {
      return staged;
    }
    // Data that flows one way would not show every rank that another disagrees.
    List<Loop> agreed = new ArrayList<>(staged);
    agreed.addFirst(trees.agreement());
    return agreed;
  }

  static boolean fits(List<List<Loop>> tracks, Topology topology) {
    Kernel kernel = kernel(tracks, topology);
    return StepList.fits(kernel.tracks(), kernel.peers().size());
  }

  /** A kernel ends only when the network has taken its data, since the process may then exit. */
  static Kernel kernel(List<List<Loop>> tracks, Topology topology) {
    Set<Integer> peers = new TreeSet<>();
    List<List<Loop>> flushed = new ArrayList<>();
    for (List<Loop> track : tracks) {
      Set<Integer> remote = new TreeSet<>();
      int blocks = 1;
      for (Loop loop : track) {
        blocks = Math.max(blocks, loop.blocks());
        for (Step step : loop.steps()) {
          peers.addAll(step.sends());
          peers.addAll(step.receives());
          for (int peer : step.sends()) {
            if (step.kind() == Step.Kind.DATA && !topology.isLocal(peer)) {
              remote.add(peer);
            }
          }
        }
      }
      List<Loop> whole = new ArrayList<>(track);
      if (!remote.isEmpty()) {
        Loop last = track.getLast();
        Step flush = Step.signal(Step.Kind.FLUSH, List.copyOf(remote), List.of());
        whole.add(
            new Loops(topology, last.type(), last.op(), last.signature()).once(flush, blocks));
      }
      flushed.add(List.copyOf(whole));
    }
    return new Kernel(flushed, List.copyOf(peers));
  }
}
