package dev.muster.core.rendezvous;

import dev.muster.core.control.Board;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import dev.muster.core.control.RollCall;
import dev.muster.core.control.Wiring;
import dev.muster.core.memory.Segments;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;

/** The host's last duty: it hands each pair of guests a socket, and then all of them the board. */
final class Wirer {
  private final Job job;
  private final Platform platform;
  private final Poller poller;
  private final NavigableMap<Integer, Channel> guests;
  private final Deadline deadline;

  Wirer(Job job, Poller poller, NavigableMap<Integer, Channel> guests, Deadline deadline) {
    this.job = job;
    this.platform = job.platform();
    this.poller = poller;
    this.guests = guests;
    this.deadline = deadline.plus(Job.ANSWER_TIME);
  }

  /** A guest that has died is wired all the same: its peers then see its sockets close. */
  Wiring wire(Owner sockets, Owner memory) {
    guests.values().forEach(channel -> sockets.push(channel::close));
    // A message that is still queued when this fails must not outlive its descriptor.
    Owner.Part lent = sockets.part();
    long bytes = Board.bytes(job.size());
    int segment = Segments.create(platform, bytes, lent.owner());
    Board board =
        new Board(platform, Segments.map(platform, segment, bytes, memory), job.size()).create();
    for (int first : guests.keySet()) {
      for (int second : guests.tailMap(first, false).keySet()) {
        introduce(first, second, lent.owner().part());
      }
    }
    for (int guest : guests.keySet()) {
      hand(guest, new Message.Go(segment));
    }
    lent.close();
    return new Wiring(guests, board, job.rank());
  }

  private void introduce(int first, int second, Owner.Part ends) {
    Sockets.Pair pair = platform.sockets().createPair();
    ends.owner().push(() -> platform.descriptors().close(pair.first()));
    ends.owner().push(() -> platform.descriptors().close(pair.second()));
    hand(first, new Message.Peer(second, pair.first()));
    hand(second, new Message.Peer(first, pair.second()));
    ends.close();
  }

  private void hand(int guest, Message message) {
    Channel channel = Objects.requireNonNull(guests.get(guest));
    channel.send(message);
    while (channel.hasUnsent()) {
      if (deadline.hasPassed()) {
        job.fail(RollCall.silent(job, guest));
      }
      job.throwIfFailed();
      poller.exchange(List.of(channel), deadline.remainingNanos());
    }
  }
}
