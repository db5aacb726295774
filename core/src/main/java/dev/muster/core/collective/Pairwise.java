package dev.muster.core.collective;

import dev.muster.Transfer;
import dev.muster.core.link.LinkBuffer;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Sends and receives. Each pair of ranks passes chunks both ways through its own slots, with
 * barriers between the two alone. A round has two, which leaves the pair's phase as it was.
 */
final class Pairwise implements Algorithm {
  /** What this rank passes one peer, and gets from it. */
  private record Pair(int peer, List<Transfer> sends, List<Transfer> receives) {}

  private final long slotBytes;
  private final List<Pair> pairs = new ArrayList<>();
  private final List<Script.Partner> partners = new ArrayList<>();
  private final Pair self;

  Pairwise(List<Transfer> transfers, int rank, LinkBuffer layout) {
    this.slotBytes = layout.slotBytes();
    this.self = new Pair(rank, new ArrayList<>(), new ArrayList<>());
    // In the order of ranks, in which pairs also meet on the host, so that no circle can form.
    Map<Integer, Pair> byPeer = new TreeMap<>();
    for (Transfer transfer : transfers) {
      Pair pair =
          transfer.peer() == rank
              ? self
              : byPeer.computeIfAbsent(
                  transfer.peer(), peer -> new Pair(peer, new ArrayList<>(), new ArrayList<>()));
      (transfer.direction() == Transfer.Direction.SEND ? pair.sends() : pair.receives())
          .add(transfer);
    }
    for (Pair pair : byPeer.values()) {
      pairs.add(pair);
      partners.add(new Script.Partner(pair.peer(), signature(pair, rank)));
    }
  }

  /** The other ranks that take part. */
  int[] peers() {
    return pairs.stream().mapToInt(Pair::peer).toArray();
  }

  @Override
  public long rounds() {
    return pairs.stream().mapToLong(this::rounds).max().orElse(1);
  }

  @Override
  public void write(long round, Script script) {
    for (int i = 0; round == 0 && i < self.sends().size(); i++) {
      Transfer send = self.sends().get(i);
      script.copy(self.receives().get(i).address(), send.address(), bytes(send));
    }
    List<Integer> busy =
        IntStream.range(0, pairs.size()).filter(i -> round < rounds(pairs.get(i))).boxed().toList();
    for (long index = 2 * round; index < 2 * round + 2; index++) {
      for (int i : busy) {
        Span chunk = chunk(pairs.get(i).sends(), index);
        script.copy(script.outbox(pairs.get(i).peer()), chunk.start(), chunk.bytes());
      }
      script.barrier(busy.stream().map(partners::get).toList());
      for (int i : busy) {
        Span chunk = chunk(pairs.get(i).receives(), index);
        script.copy(chunk.start(), script.inbox(pairs.get(i).peer()), chunk.bytes());
      }
    }
  }

  @Override
  public void fence(Script script) {
    script.barrier(partners);
  }

  private long rounds(Pair pair) {
    return Span.chunks(Math.max(chunks(pair.sends()), chunks(pair.receives())), 2);
  }

  private long chunks(List<Transfer> transfers) {
    return transfers.stream().mapToLong(each -> Math.ceilDiv(bytes(each), slotBytes)).sum();
  }

  /** A chunk of some transfers in a row, by its address. Those past the end are empty. */
  private Span chunk(List<Transfer> transfers, long index) {
    long left = index;
    for (Transfer transfer : transfers) {
      long chunks = Math.ceilDiv(bytes(transfer), slotBytes);
      if (left < chunks) {
        Span chunk = Span.chunk(bytes(transfer), slotBytes, left);
        return new Span(transfer.address() + chunk.start(), chunk.bytes());
      }
      left -= chunks;
    }
    return new Span(0, 0);
  }

  private static long bytes(Transfer transfer) {
    return transfer.count() * transfer.type().bytes();
  }

  /** Both ends describe first what the lower rank sends, and then what it receives. */
  private static int signature(Pair pair, int rank) {
    WireWriter call = new WireWriter().putText("transfers");
    List<List<Transfer>> ways = List.of(pair.sends(), pair.receives());
    for (List<Transfer> way : rank < pair.peer() ? ways : ways.reversed()) {
      call.putInt(way.size());
      way.forEach(transfer -> call.putLong(transfer.count()).putEnum(transfer.type()));
    }
    return Shape.signatureOf(call);
  }
}
