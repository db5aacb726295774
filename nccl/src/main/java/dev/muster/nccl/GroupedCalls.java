package dev.muster.nccl;

import dev.muster.Communicator;
import dev.muster.Transfer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.function.Consumer;

/** What a group holds for one communicator. */
final class GroupedCalls {
  private final List<Consumer<Communicator>> collectives = new ArrayList<>();
  private final List<Transfer> transfers = new ArrayList<>();
  private final SequencedSet<Long> transferStreams = new LinkedHashSet<>();
  private final List<Runnable> waiting = new ArrayList<>();
  private boolean awaited;

  void add(Consumer<Communicator> collective) {
    collectives.add(collective);
  }

  void add(Transfer transfer, long stream, int self) {
    transferStreams.add(stream);
    // A rank may send itself a range in place, which has nothing to do.
    if (transfer.peer() != self || !transfers.remove(otherEnd(transfer))) {
      transfers.add(transfer);
    }
  }

  void addWaiting(Runnable call, boolean isAwaited) {
    waiting.add(call);
    awaited |= isAwaited;
  }

  boolean usesStreams() {
    return !collectives.isEmpty() || !transfers.isEmpty();
  }

  /** In NCCL all transfers of a group advance together, whatever their places and streams. */
  void enqueue(Communicator rank) {
    collectives.forEach(collective -> collective.accept(rank));
    transfers.forEach(transfer -> rank.exchange(List.of(transfer), transferStreams.getFirst()));
  }

  Optional<AsyncJob> job() {
    return waiting.isEmpty() ? Optional.empty() : Optional.of(new AsyncJob(waiting, awaited));
  }

  /** Before the transfers, has their one stream wait for the others that they were given. */
  void gatherStreams(Communicator rank, Devices devices) {
    transferStreams.forEach(stream -> devices.order(rank, stream, transferStreams.getFirst()));
  }

  /** After them, has the others wait for it. */
  void scatterStreams(Communicator rank, Devices devices) {
    transferStreams.forEach(stream -> devices.order(rank, transferStreams.getFirst(), stream));
  }

  private static Transfer otherEnd(Transfer end) {
    return end.direction() == Transfer.Direction.SEND
        ? Transfer.receive(end.address(), end.count(), end.type(), end.peer())
        : Transfer.send(end.address(), end.count(), end.type(), end.peer());
  }
}
