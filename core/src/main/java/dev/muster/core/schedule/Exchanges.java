package dev.muster.core.schedule;

import dev.muster.ReduceOp;
import dev.muster.Transfer;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Sends and receives. Those of each direction with each peer form a track, so they meet their
 * counterparts in order however the peer has grouped them.
 *
 * <p>A receive opens with an offer, which a send awaits. So a send ends only once its receive has
 * begun, and can write straight into the receiver's memory if the offer says where.
 */
final class Exchanges {
  /** Up to this size, staging costs less than waiting for the offer first. */
  private static final long EAGER_BYTES = 64 << 10;

  /** The {@code turn}th transfer of its track. */
  private record Placed(Transfer transfer, int turn) {}

  private Exchanges() {}

  /**
   * What does not fit one kernel goes in an order that all ranks share: by turn, and then by pair.
   * That cannot deadlock where each peer makes its side in one call too.
   */
  static CallSchedule schedule(List<Transfer> transfers, Topology topology, Reach reach) {
    int rank = topology.rank();
    Map<Integer, Integer> turns = new HashMap<>();
    List<Placed> placed = new ArrayList<>();
    for (Transfer each : transfers) {
      placed.add(new Placed(each, turns.merge(trackOf(each), 1, Integer::sum)));
    }
    Map<Long, List<Transfer>> byPair = new TreeMap<>();
    for (Placed each : placed) {
      long key = (long) each.turn() << 32 | (rank + each.transfer().peer()) % topology.ranks();
      byPair.computeIfAbsent(key, _ -> new ArrayList<>()).add(each.transfer());
    }
    List<CallSchedule.Kernel> kernels = new ArrayList<>();
    Map<Integer, List<Loop>> tracks = new TreeMap<>();
    for (List<Transfer> pair : byPair.values()) {
      Map<Integer, List<Loop>> more = tracks(pair, topology, reach);
      Map<Integer, List<Loop>> both = new TreeMap<>(tracks);
      more.forEach((track, loops) -> both.merge(track, loops, Exchanges::concatenate));
      if (CallSchedule.fits(List.copyOf(both.values()), topology)) {
        tracks = both;
      } else {
        kernels.add(CallSchedule.kernel(List.copyOf(tracks.values()), topology));
        tracks = more;
      }
    }
    if (!tracks.isEmpty()) {
      kernels.add(CallSchedule.kernel(List.copyOf(tracks.values()), topology));
    }
    return new CallSchedule(kernels);
  }

  /** The loops of a send to one peer, a receive from it, or both. */
  private static Map<Integer, List<Loop>> tracks(
      List<Transfer> pair, Topology topology, Reach reach) {
    Map<Integer, List<Loop>> tracks = new TreeMap<>();
    for (Transfer each : pair) {
      Loops loops = new Loops(topology, each.type(), ReduceOp.SUM, Signature.of(each).encode());
      boolean sends = each.direction() == Transfer.Direction.SEND;
      if (each.peer() != topology.rank()) {
        tracks.put(trackOf(each), sends ? send(each, loops) : receive(each, loops, reach));
      } else if (sends && each.count() > 0) {
        Transfer other = pair.get(pair.getFirst().direction() == each.direction() ? 1 : 0);
        Step copy = copy(new Move.Local(other.address()), new Move.Local(each.address()), each);
        tracks.put(trackOf(each), List.of(loops.unstaged(List.of(copy), each.count())));
      }
    }
    return tracks;
  }

  private static List<Loop> send(Transfer send, Loops loops) {
    List<Integer> peer = List.of(send.peer());
    Move.Operand from = new Move.Local(send.address());
    Step chunk = copy(new Move.Slot(send.peer(), false), from, send);
    Loop staged = loops.staged(List.of(chunk), send.count(), false);
    Loop accept =
        loops.once(Step.signal(Step.Kind.OFFER, List.of(), peer), offerBlocks(send, loops));
    if (!mayBeDirect(send, loops)) {
      // Across hosts the data comes second, which proves to the receiver that its offer has left.
      return loops.topology().isLocal(send.peer())
          ? List.of(staged, accept)
          : List.of(accept, staged);
    }
    Move move = Move.copy(List.of(new Move.Remote(send.peer(), false, 0)), from, send.count());
    Step write = new Step(Step.Kind.DIRECT, peer, List.of(), List.of(move), List.of());
    return List.of(
        accept,
        loops.unstaged(List.of(write), send.count()).when(Loop.When.DIRECT),
        staged.when(Loop.When.STAGED));
  }

  private static List<Loop> receive(Transfer receive, Loops loops, Reach reach) {
    List<Integer> peer = List.of(receive.peer());
    int blocks = offerBlocks(receive, loops);
    long place =
        mayBeDirect(receive, loops)
            ? reach.of(receive.peer(), receive.address(), bytes(receive))
            : 0;
    List<Long> operands = place == 0 ? List.of() : List.of(place, place);
    Loop offer =
        loops.once(new Step(Step.Kind.OFFER, peer, List.of(), List.of(), operands), blocks);
    Step chunk =
        copy(new Move.Local(receive.address()), new Move.Slot(receive.peer(), false), receive);
    return List.of(
        offer,
        place == 0
            ? loops.staged(List.of(chunk), receive.count(), false)
            : loops.once(Step.signal(Step.Kind.DATA, List.of(), peer), blocks));
  }

  private static boolean mayBeDirect(Transfer transfer, Loops loops) {
    return loops.topology().isLocal(transfer.peer())
        && bytes(transfer) > EAGER_BYTES
        && loops.fitsOneRound(transfer.count());
  }

  private static int offerBlocks(Transfer transfer, Loops loops) {
    return mayBeDirect(transfer, loops) ? loops.blocksFor(transfer.count()) : 1;
  }

  private static Step copy(Move.Operand to, Move.Operand from, Transfer transfer) {
    return Step.of(List.of(Move.copy(List.of(to), from, transfer.count())));
  }

  private static int trackOf(Transfer transfer) {
    return 2 * transfer.peer() + (transfer.direction() == Transfer.Direction.SEND ? 0 : 1);
  }

  private static long bytes(Transfer transfer) {
    return transfer.count() * transfer.type().bytes();
  }

  private static List<Loop> concatenate(List<Loop> first, List<Loop> second) {
    List<Loop> both = new ArrayList<>(first);
    both.addAll(second);
    return both;
  }
}
