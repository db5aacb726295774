package dev.muster.core.schedule;

import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Each rank sends every peer what that peer needs, and makes its result from what it is sent. That
 * is a single hop, and the least traffic for every collective that does not repeat its data.
 */
record AllPairs(StreamCall call, Topology topology, Loops loops) {
  /** For a communicator of one rank. */
  List<Loop> alone() {
    Move.Operand send = new Move.Local(call.send());
    List<Move.Operand> to = List.of(new Move.Local(call.receive()));
    if (call.count() == 0 || (call.scale() == null && call.send() == call.receive())) {
      return List.of();
    }
    Move move = new Move(to, List.of(send), call.count(), call.scale() == null ? 0 : 1);
    return List.of(loops.unstaged(List.of(Step.of(List.of(move))), call.count()));
  }

  /**
   * A loop for each batch of peers. Ranks pair off by the sum of their numbers, so the two of a
   * pair have each other in the same batch.
   *
   * @param everyPair whether pairs with no data send an empty message, to compare their calls
   */
  List<Loop> loops(boolean everyPair) {
    int ranks = topology.ranks();
    List<Loop> all = new ArrayList<>();
    for (int first = 0; first < ranks; first += Topology.MAX_MESH) {
      List<Integer> batch = new ArrayList<>();
      for (int sum = first; sum < Math.min(ranks, first + Topology.MAX_MESH); sum++) {
        batch.add(Math.floorMod(sum - topology.rank(), ranks));
      }
      List<Integer> peers = new ArrayList<>(batch);
      peers.remove(Integer.valueOf(topology.rank()));
      Step out = Step.of(sends(batch));
      Step in = Step.of(receives(peers));
      if (everyPair) {
        out = new Step(Step.Kind.DATA, peers, List.of(), out.moves(), List.of());
        in = new Step(Step.Kind.DATA, List.of(), peers, in.moves(), List.of());
      }
      List<Step> steps = new ArrayList<>(List.of(out, in));
      steps.removeIf(step -> step.moves().isEmpty() && !everyPair);
      if (!steps.isEmpty()) {
        all.add(Loops.pipelined(loops.staged(steps, call.count(), false)));
      }
    }
    return all;
  }

  private List<Move> sends(List<Integer> batch) {
    int rank = topology.rank();
    // Targets that get the same block share one read of it.
    Map<Long, List<Move.Operand>> targets = new LinkedHashMap<>();
    for (int to : batch) {
      long from = call.send() + call.sendOffset(to);
      long own = call.receive() + call.receiveOffset(rank);
      boolean needless = to == rank && (call.kind().reduces() || from == own);
      if (call.gives(rank) && call.gets(to) && !needless) {
        targets
            .computeIfAbsent(from, _ -> new ArrayList<>())
            .add(to == rank ? new Move.Local(own) : new Move.Slot(to, false));
      }
    }
    List<Move> moves = new ArrayList<>();
    int divisor = call.scale() == null ? 0 : 1;
    for (Map.Entry<Long, List<Move.Operand>> each : targets.entrySet()) {
      List<Move.Operand> from = List.of(new Move.Local(each.getKey()));
      moves.add(new Move(each.getValue(), from, call.count(), divisor));
    }
    return moves;
  }

  private List<Move> receives(List<Integer> peers) {
    int rank = topology.rank();
    List<Move> moves = new ArrayList<>();
    if (call.gets(rank) && call.kind().reduces()) {
      List<Move.Operand> parts = new ArrayList<>();
      for (int from = 0; from < topology.ranks(); from++) {
        long own = call.send() + call.sendOffset(rank);
        parts.add(from == rank ? new Move.Local(own) : new Move.Slot(from, false));
      }
      List<Move.Operand> to = List.of(new Move.Local(call.receive()));
      moves.add(new Move(to, parts, call.count(), call.divisor(topology.ranks())));
    } else if (call.gets(rank)) {
      for (int from : peers) {
        Move.Operand to = new Move.Local(call.receive() + call.receiveOffset(from));
        if (call.gives(from)) {
          moves.add(Move.copy(List.of(to), new Move.Slot(from, false), call.count()));
        }
      }
    }
    return moves;
  }
}
