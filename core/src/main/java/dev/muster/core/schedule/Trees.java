package dev.muster.core.schedule;

import dev.muster.ReduceOp;
import dev.muster.core.plan.RankTable;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Collectives as slices that each flow along a {@linkplain TreeNode tree}: up to the slice's owner
 * if they are reduced, and down from it if they are spread. With a star for each rank's slice that
 * is the two-shot algorithm, and with a chain for each it is the ring.
 *
 * <p>A rank runs its moves in the order of their depth, and those of one depth as one step. Each
 * FIFO then carries at most one message for each depth, in an order that its two ends share, so two
 * slots are enough to rule out a deadlock.
 */
record Trees(StreamCall call, Topology topology, Loops loops) {
  /** The fan-out of a tree for small messages. */
  private static final int FAN_OUT = 8;

  /** The most slices that one node owns in one loop. */
  private static final int MAX_RAILS = 32;

  /** Some elements of the operands, at the addresses that this rank has for them. */
  private record Slice(int owner, TreeNode node, long send, long receive, long count) {}

  /** An all-reduce of nothing, after which every rank knows that all are in the same call. */
  Loop agreement() {
    StreamCall empty =
        new StreamCall(
            StreamCall.Kind.ALL_REDUCE, 0, 0, 0, call.type(), ReduceOp.MAX, 0, null, List.of());
    return new Trees(empty, topology, loops).shallow().getFirst();
  }

  /** All as one slice, along a tree of few hops. */
  List<Loop> shallow() {
    int local = topology.ring().size() <= Topology.MAX_MESH ? Topology.MAX_MESH : FAN_OUT;
    TreeNode node = TreeNode.of(topology, call.root(), 0, FAN_OUT, local);
    Slice whole = new Slice(call.root(), node, call.send(), call.receive(), call.count());
    return List.of(loop(List.of(whole), call.kind().reduces(), spreads(), call.count()));
  }

  /** In slices that load every link evenly, along a chain of the nodes. */
  List<Loop> sliced() {
    RankTable table = topology.table();
    int rails = Math.min(table.smallestNode(), MAX_RAILS);
    if (call.kind().hasRoot()) {
      List<Integer> owners = rootedOwners(rails);
      long each = loops.sliceCount(call.count(), owners.size());
      List<Slice> slices = new ArrayList<>();
      for (int rail = 0; rail < owners.size(); rail++) {
        slices.add(part(owners.get(rail), rail, rail * each, each));
      }
      return List.of(loop(slices, call.kind().reduces(), spreads(), Math.min(each, call.count())));
    }
    // With all nodes' slices in one loop the chains form a ring. A kernel has room for only so
    // many.
    int width = Math.min(table.largestNode(), Topology.MAX_MESH);
    int nodesThatFit = (StepList.MAX_WORDS - 30 - 6 * width) / (7 * rails + width + 8);
    int together = table.nodes() <= nodesThatFit ? table.nodes() : 1;
    boolean both = call.kind() == StreamCall.Kind.ALL_REDUCE;
    boolean fused = both && 2 * table.nodes() <= nodesThatFit;
    long each = both ? loops.sliceCount(call.count(), table.nodes() * rails) : call.count();
    List<Loop> up = new ArrayList<>();
    List<Loop> down = new ArrayList<>();
    for (int first = 0; first < (both ? rails : table.largestNode()); first += rails) {
      for (int firstNode = 0; firstNode < table.nodes(); firstNode += together) {
        List<Slice> slices = new ArrayList<>();
        for (int node = firstNode; node < firstNode + together; node++) {
          for (int rail = 0; rail < Math.min(rails, table.sizeOf(node) - first); rail++) {
            int owner = table.member(node, first + rail);
            long start = ((long) node * rails + rail) * each;
            slices.add(both ? part(owner, rail, start, each) : block(owner, rail));
          }
        }
        if (call.kind().reduces()) {
          up.add(loop(slices, true, fused, each));
        }
        if (spreads() && !fused) {
          down.add(loop(slices, false, true, each));
        }
      }
    }
    up.addAll(down);
    up.removeIf(loop -> loop.steps().isEmpty());
    return up;
  }

  boolean suitsCollNet() {
    return call.kind() == StreamCall.Kind.ALL_REDUCE
        && call.count() > 0
        && call.scale() == null
        && topology.collNet().test(call.signature().partialType(), call.op());
  }

  /** Each node reduces to its lowest rank, and the network reduces what those ranks give it. */
  Loop throughCollNet() {
    int leader = topology.table().leaderOf(topology.rank());
    TreeNode tree = TreeNode.of(topology, leader, 0, 1, localFanOut());
    List<Integer> children = tree.children().stream().filter(topology::isLocal).toList();
    boolean wide = call.needsWidePartials();
    List<Step> steps = new ArrayList<>();
    Slice slice =
        new Slice(
            leader,
            new TreeNode(tree.parent(), children, tree.leaves(), 0),
            call.send(),
            call.receive(),
            call.count());
    if (tree.parent() < 0) {
      List<Move.Operand> network = List.of(new Move.Slot(leader, wide));
      steps.add(Step.of(List.of(new Move(network, parts(slice), call.count(), 1))));
      steps.add(Step.of(List.of(new Move(targets(slice), network, call.count(), 1))));
    } else {
      steps.add(Step.of(List.of(reduce(slice, false))));
      steps.add(Step.of(List.of(spread(slice))));
    }
    return loops.staged(steps, call.count(), wide, 1);
  }

  /**
   * Who owns the slices of a broadcast or a reduce. In a mesh the other ranks do, so that the
   * root's link carries the message once. Elsewhere a chain does the same.
   */
  private List<Integer> rootedOwners(int rails) {
    RankTable table = topology.table();
    List<Integer> owners = new ArrayList<>(table.members(table.nodeOf(call.root())));
    if (!topology.allMeshes() || topology.ranks() == 2) {
      return List.of(call.root());
    } else if (table.nodes() > 1) {
      return owners.subList(0, rails);
    }
    owners.remove(Integer.valueOf(call.root()));
    return owners;
  }

  private Slice part(int owner, int rail, long start, long each) {
    long offset = Math.min(start, call.count()) * call.type().bytes();
    long count = Math.clamp(call.count() - start, 0, each);
    return new Slice(
        owner, chain(owner, rail), call.send() + offset, call.receive() + offset, count);
  }

  private Slice block(int owner, int rail) {
    return new Slice(
        owner,
        chain(owner, rail),
        call.send() + call.sendOffset(owner),
        call.receive() + call.receiveOffset(owner),
        call.count());
  }

  private TreeNode chain(int owner, int rail) {
    return TreeNode.of(topology, owner, rail, 1, localFanOut());
  }

  private int localFanOut() {
    return topology.mesh() ? Topology.MAX_MESH : 1;
  }

  private boolean spreads() {
    return call.kind() != StreamCall.Kind.REDUCE && call.kind() != StreamCall.Kind.REDUCE_SCATTER;
  }

  private Loop loop(List<Slice> slices, boolean up, boolean down, long count) {
    Map<Integer, List<Move>> byDepth = new TreeMap<>();
    for (Slice slice : slices) {
      int depth = slice.node().depth();
      boolean owns = slice.node().parent() < 0;
      boolean delegates = call.kind().hasRoot() && topology.rank() == call.root() && !owns;
      if (up) {
        add(byDepth, -depth - 1, reduce(slice, down));
      }
      if (delegates) {
        add(byDepth, up ? Integer.MAX_VALUE : Integer.MIN_VALUE, delegation(slice));
      } else if (down && !(up && owns)) {
        add(byDepth, depth, spread(slice));
      }
    }
    List<Step> steps = new ArrayList<>();
    for (List<Move> moves : byDepth.values()) {
      steps.add(Step.of(moves));
    }
    // In one mesh only owners reduce, so no partial result travels.
    boolean star = topology.table().nodes() == 1 && topology.mesh();
    Loop loop = loops.staged(steps, count, up && !star && call.needsWidePartials());
    return star ? Loops.pipelined(loop) : loop;
  }

  private static void add(Map<Integer, List<Move>> byDepth, int depth, Move move) {
    byDepth.computeIfAbsent(depth, _ -> new ArrayList<>()).add(move);
  }

  /** Combines what the children send with this rank's part, for the parent or as the result. */
  private Move reduce(Slice slice, boolean thenSpread) {
    TreeNode node = slice.node();
    if (node.parent() >= 0) {
      boolean leaf = node.children().isEmpty();
      Move.Operand to = new Move.Slot(node.parent(), !leaf && call.needsWidePartials());
      return new Move(
          List.of(to), parts(slice), slice.count(), leaf && call.scale() == null ? 0 : 1);
    }
    List<Move.Operand> to =
        thenSpread
            ? targets(slice)
            : List.of(
                call.gets(topology.rank())
                    ? new Move.Local(slice.receive())
                    : new Move.Slot(call.root(), false));
    return new Move(to, parts(slice), slice.count(), call.divisor(topology.ranks()));
  }

  /** Partial results come first, and then single ranks' parts in the order of ranks. */
  private List<Move.Operand> parts(Slice slice) {
    TreeNode node = slice.node();
    List<Move.Operand> parts = new ArrayList<>();
    Set<Integer> singles = new TreeSet<>(List.of(topology.rank()));
    for (int child : node.children()) {
      if (node.leaves().contains(child)) {
        singles.add(child);
      } else {
        parts.add(new Move.Slot(child, call.needsWidePartials()));
      }
    }
    for (int rank : singles) {
      parts.add(
          rank == topology.rank() ? new Move.Local(slice.send()) : new Move.Slot(rank, false));
    }
    return parts;
  }

  /** Keeps a slice, and passes it to the children. */
  private Move spread(Slice slice) {
    int parent = slice.node().parent();
    Move.Operand from =
        parent >= 0 || !call.gives(topology.rank())
            ? new Move.Slot(parent >= 0 ? parent : call.root(), false)
            : new Move.Local(call.kind().reduces() ? slice.receive() : slice.send());
    List<Move.Operand> to = targets(slice);
    to.remove(from);
    return Move.copy(to, from, slice.count());
  }

  private List<Move.Operand> targets(Slice slice) {
    List<Move.Operand> to = new ArrayList<>(List.of(new Move.Local(slice.receive())));
    for (int child : slice.node().children()) {
      if (call.kind() != StreamCall.Kind.BROADCAST || child != call.root()) {
        to.add(new Move.Slot(child, false));
      }
    }
    return to;
  }

  /** The root hands a slice to its owner for a broadcast, or takes the result of a reduce. */
  private Move delegation(Slice slice) {
    Move.Operand owner = new Move.Slot(slice.owner(), false);
    Move.Operand receive = new Move.Local(slice.receive());
    if (call.kind() == StreamCall.Kind.REDUCE) {
      return Move.copy(List.of(receive), owner, slice.count());
    }
    List<Move.Operand> to =
        slice.send() == slice.receive() ? List.of(owner) : List.of(owner, receive);
    return Move.copy(to, new Move.Local(slice.send()), slice.count());
  }
}
