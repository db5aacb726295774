package dev.muster.core.collective;

import dev.muster.Transfer;
import dev.muster.platform.Step;
import java.util.List;

/**
 * Sends and receives. Each pair of ranks passes chunks both ways through its own slots, with
 * barriers between the two alone. A round has two, which leaves the pair's phase as it was.
 *
 * @param pairs with the transfers that are to pass through the slots
 * @param copies made first: the rank's transfers to itself, and what it reads from peers' buffers
 * @param admitted the pairs that an {@link Admission} let into each other's buffers
 */
record Pairwise(List<Pair> pairs, List<Step> copies, List<Pair> admitted, long slotBytes)
    implements Algorithm {
  @Override
  public Program.Party party() {
    return Program.Party.PAIRS;
  }

  @Override
  public int[] partners() {
    return pairs.stream().mapToInt(Pair::peer).toArray();
  }

  @Override
  public long rounds() {
    return Math.max(1, pairs.stream().mapToLong(this::rounds).max().orElse(0));
  }

  @Override
  public void write(long round, Script script) {
    if (round == 0) {
      copies.forEach(script::add);
    }
    if (round == 0 && !admitted.isEmpty()) {
      script.barrier(admitted);
    }
    List<Pair> busy = pairs.stream().filter(pair -> round < rounds(pair)).toList();
    for (long index = 2 * round; index < 2 * round + 2; index++) {
      for (Pair pair : busy) {
        Span chunk = chunk(pair.sends(), index);
        script.copy(script.outbox(pair.peer()), chunk.start(), chunk.bytes());
      }
      script.barrier(busy);
      for (Pair pair : busy) {
        Span chunk = chunk(pair.receives(), index);
        script.copy(chunk.start(), script.inbox(pair.peer()), chunk.bytes());
      }
    }
  }

  @Override
  public void fence(Script script) {
    script.barrier(pairs);
  }

  private long rounds(Pair pair) {
    return pair.isEmpty()
        ? 0
        : Span.chunks(Math.max(chunks(pair.sends()), chunks(pair.receives())), 2);
  }

  private long chunks(List<Transfer> transfers) {
    return transfers.stream().mapToLong(each -> Math.ceilDiv(Pair.bytes(each), slotBytes)).sum();
  }

  /** A chunk of some transfers in a row, by its address. Those past the end are empty. */
  private Span chunk(List<Transfer> transfers, long index) {
    long left = index;
    for (Transfer transfer : transfers) {
      long chunks = Math.ceilDiv(Pair.bytes(transfer), slotBytes);
      if (left < chunks) {
        Span chunk = Span.chunk(Pair.bytes(transfer), slotBytes, left);
        return new Span(transfer.address() + chunk.start(), chunk.bytes());
      }
      left -= chunks;
    }
    return new Span(0, 0);
  }
}
