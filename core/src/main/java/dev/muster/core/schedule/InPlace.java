package dev.muster.core.schedule;

import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Lets the ranks of a mesh work in each other's memory, with no staging copy.
 *
 * <p>Each rank opens by offering its operands, or by saying that it cannot. If all offer them, they
 * run the direct loop, and otherwise the staged ones. The kernels decide that, so ranks may differ
 * in their kind of memory, and no call waits on the host. Both ways give the same bits.
 */
record InPlace(StreamCall call, Topology topology, Loops loops) {
  /** Stands in an offer for an operand that the rank does not have. */
  private static final long UNUSED = 1;

  List<Loop> orElse(List<Loop> staged, Reach reach) {
    List<Integer> peers = topology.peers();
    List<Integer> owners = owners();
    long each = isSliced() ? loops.sliceCount(call.count(), owners.size()) : call.count();
    int blocks = loops.blocksFor(each);
    List<Long> operands = loops.fitsOneRound(each) ? offer(peers, reach) : List.of();
    Loop accept = loops.once(Step.signal(Step.Kind.OFFER, List.of(), peers), blocks);
    List<Loop> track = new ArrayList<>();
    track.add(loops.once(new Step(Step.Kind.OFFER, peers, List.of(), List.of(), operands), blocks));
    if (operands.isEmpty()) {
      // This rank knows the outcome, and so need not wait for the others' offers first.
      track.addAll(staged);
      track.add(accept);
      return track;
    }
    List<Move> moves = isSliced() ? slice(owners.indexOf(topology.rank()), each) : blocks();
    Step work = new Step(Step.Kind.DIRECT, peers, List.of(), moves, List.of());
    Step peersAreDone = Step.signal(Step.Kind.DATA, List.of(), peers);
    track.add(accept);
    track.add(loops.unstaged(List.of(work, peersAreDone), each).when(Loop.When.DIRECT));
    for (Loop loop : staged) {
      track.add(loop.when(Loop.When.STAGED));
    }
    return track;
  }

  /** Both operands as each peer reaches them, or nothing if one cannot. */
  private List<Long> offer(List<Integer> peers, Reach reach) {
    boolean overwritesInput =
        call.kind() == StreamCall.Kind.ALL_TO_ALL && call.send() == call.receive();
    if (overwritesInput || call.scale() != null) {
      return List.of();
    }
    int rank = topology.rank();
    // Peers read the send operand to reduce it or to pass it on, and write to the other.
    boolean read = call.kind().reduces() || call.kind() == StreamCall.Kind.BROADCAST;
    boolean written =
        call.kind() != StreamCall.Kind.REDUCE_SCATTER
            && (call.gets(rank) && !isBroadcastRoot(rank));
    long sendBytes = read ? call.sendBytes(rank, topology.ranks()) : 0;
    long receiveBytes = written ? call.receiveBytes(rank, topology.ranks()) : 0;
    List<Long> operands = new ArrayList<>();
    for (int peer : peers) {
      operands.add(sendBytes == 0 ? UNUSED : reach.of(peer, call.send(), sendBytes));
      operands.add(receiveBytes == 0 ? UNUSED : reach.of(peer, call.receive(), receiveBytes));
    }
    return operands.contains(0L) ? List.of() : operands;
  }

  private boolean isSliced() {
    return !call.kind().scatters() && !call.kind().gathers();
  }

  /** The root owns no slice, so that its link carries the message once. */
  private List<Integer> owners() {
    List<Integer> owners = new ArrayList<>(topology.table().members(0));
    if (call.kind().hasRoot()) {
      owners.remove(Integer.valueOf(call.root()));
    }
    return owners;
  }

  /** Makes one slice of the result, and writes it to every rank that gets it. */
  private List<Move> slice(int index, long each) {
    boolean isRoot = index < 0;
    if (isRoot) {
      return ownCopy(each);
    }
    long offset = Math.min(index * each, call.count()) * call.type().bytes();
    List<Move.Operand> from = new ArrayList<>();
    List<Move.Operand> to = new ArrayList<>();
    for (int rank = 0; rank < topology.ranks(); rank++) {
      if (call.gives(rank)) {
        from.add(operand(rank, true, offset));
      }
      if (call.gets(rank) && !isBroadcastRoot(rank)) {
        to.add(operand(rank, false, offset));
      }
    }
    int divisor = call.kind().reduces() ? call.divisor(topology.ranks()) : 0;
    return List.of(new Move(to, from, Math.clamp(call.count() - index * each, 0, each), divisor));
  }

  /** What the root of a broadcast copies for itself, as slices since those set the chunks. */
  private List<Move> ownCopy(long each) {
    List<Move> moves = new ArrayList<>();
    boolean needed = call.kind() == StreamCall.Kind.BROADCAST && call.send() != call.receive();
    for (long start = 0; needed && start < call.count(); start += each) {
      long offset = start * call.type().bytes();
      moves.add(
          Move.copy(
              List.of(operand(call.root(), false, offset)),
              operand(call.root(), true, offset),
              Math.min(each, call.count() - start)));
    }
    return moves;
  }

  /** Reduces this rank's block of every input, or writes its blocks to the ranks that get them. */
  private List<Move> blocks() {
    int self = topology.rank();
    if (call.kind().reduces()) {
      List<Move.Operand> parts = new ArrayList<>();
      for (int rank = 0; rank < topology.ranks(); rank++) {
        parts.add(operand(rank, true, call.sendOffset(self)));
      }
      List<Move.Operand> to = List.of(operand(self, false, 0));
      return List.of(new Move(to, parts, call.count(), call.divisor(topology.ranks())));
    }
    Map<Move.Operand, List<Move.Operand>> targets = new LinkedHashMap<>();
    for (int i = 1; call.gives(self) && i <= topology.ranks(); i++) {
      int rank = (self + i) % topology.ranks();
      Move.Operand from = operand(self, true, call.sendOffset(rank));
      Move.Operand to = operand(rank, false, call.receiveOffset(self));
      if (call.gets(rank) && !to.equals(from)) {
        targets.computeIfAbsent(from, _ -> new ArrayList<>()).add(to);
      }
    }
    List<Move> moves = new ArrayList<>();
    targets.forEach((from, to) -> moves.add(Move.copy(to, from, call.count())));
    return moves;
  }

  private boolean isBroadcastRoot(int rank) {
    return call.kind() == StreamCall.Kind.BROADCAST && rank == call.root();
  }

  private Move.Operand operand(int rank, boolean send, long offset) {
    return rank == topology.rank()
        ? new Move.Local((send ? call.send() : call.receive()) + offset)
        : new Move.Remote(rank, send, offset);
  }
}
