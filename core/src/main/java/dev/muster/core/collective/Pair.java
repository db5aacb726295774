package dev.muster.core.collective;

import dev.muster.Transfer;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * What this rank passes one peer in a call, and gets from it.
 *
 * @param signature equal at both ends if they agree on the call
 */
record Pair(int peer, int signature, List<Transfer> sends, List<Transfer> receives) {
  /** In the order of ranks, in which pairs also meet on the host, so that no circle can form. */
  static List<Pair> among(List<Transfer> transfers, int rank) {
    Map<Integer, List<Transfer>> byPeer = new TreeMap<>();
    for (Transfer transfer : transfers) {
      byPeer.computeIfAbsent(transfer.peer(), _ -> new ArrayList<>()).add(transfer);
    }
    List<Pair> pairs = new ArrayList<>();
    byPeer.forEach(
        (peer, both) -> {
          List<Transfer> sends = only(both, each -> each.direction() == Transfer.Direction.SEND);
          List<Transfer> receives =
              only(both, each -> each.direction() == Transfer.Direction.RECEIVE);
          int signature = rank < peer ? signature(sends, receives) : signature(receives, sends);
          pairs.add(new Pair(peer, signature, sends, receives));
        });
    return pairs;
  }

  static long bytes(Transfer transfer) {
    return transfer.count() * transfer.type().bytes();
  }

  static List<Transfer> only(List<Transfer> transfers, Predicate<Transfer> kept) {
    return transfers.stream().filter(kept).toList();
  }

  boolean isEmpty() {
    return sends.isEmpty() && receives.isEmpty();
  }

  private static int signature(List<Transfer> upwards, List<Transfer> downwards) {
    WireWriter call = new WireWriter().putText("transfers");
    for (List<Transfer> way : List.of(upwards, downwards)) {
      call.putInt(way.size());
      way.forEach(transfer -> call.putLong(transfer.count()).putEnum(transfer.type()));
    }
    return Shape.signatureOf(call);
  }
}
