package dev.muster.core.rendezvous;

import dev.muster.core.control.Board;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.RollCall;
import dev.muster.core.control.Wiring;
import dev.muster.core.memory.Segments;
import dev.muster.core.rendezvous.Rendezvous.Outcome;
import dev.muster.core.rendezvous.Rendezvous.Unwired;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A rank that found the door open: it makes its claim, and waits for sockets to its peers. */
final class Guest {
  private static final int UNKNOWN = -1;

  private final Rendezvous rendezvous;
  private final Job job;
  private final Channel host;
  private final Owner.Part sockets;
  private final Owner memory;
  private final NavigableMap<Integer, Channel> peers = new TreeMap<>();
  private int hostRank = UNKNOWN;
  private boolean claimed;
  private boolean toldHost;

  /** Set once the host owes this guest an answer. */
  private @Nullable Deadline answerDue;

  Guest(Rendezvous rendezvous, int socket, Owner sockets, Owner memory) {
    this.rendezvous = rendezvous;
    this.job = rendezvous.job;
    this.host = new Channel(job.platform(), socket);
    this.sockets = sockets.part();
    this.sockets.owner().push(host::close);
    this.memory = memory;
  }

  Outcome visit() {
    Outcome outcome;
    try {
      outcome = converse();
    } catch (RuntimeException e) {
      if (!claimed) {
        sockets.close();
        throw e;
      }
      var _ = job.fail(e);
      outcome = Unwired.OVER;
    }
    if (outcome instanceof Unwired) {
      leave();
    }
    return outcome;
  }

  private Outcome converse() {
    Introduction introduction = new Introduction(job, rendezvous.secret, host);
    while (true) {
      Deadline deadline = answerDue != null ? answerDue : rendezvous.deadline();
      rendezvous.poller.exchange(List.of(host), deadline.remainingNanos());
      for (Message message = host.next(); message != null; message = host.next()) {
        Optional<Outcome> outcome =
            hostRank == UNKNOWN ? claim(message, introduction) : hear(message);
        if (outcome.isPresent()) {
          return outcome.get();
        }
      }
      if (host.hasEnded()) {
        return hostHasGone();
      } else if (claimed && job.hasFailed() && !toldHost) {
        // The host may be wiring already. Then the peers must hear it from this rank, so stay.
        toldHost = true;
        ask(new Message.Failed(job.origin().orElseThrow(), false));
      } else if (deadline.hasPassed()) {
        if (!claimed || answerDue != null || job.hasFailed()) {
          return giveUp();
        }
        ask(new Message.Expired());
      }
    }
  }

  private Optional<Outcome> claim(Message message, Introduction introduction) {
    Optional<Message.Challenge> challenge = introduction.proven(message);
    if (challenge.isEmpty()) {
      return Optional.of(Unwired.AGAIN);
    }
    hostRank = challenge.get().hostRank();
    toldHost = introduction.claim(challenge.get(), job.rank(), job.size(), Optional.empty());
    claimed = true;
    return Optional.empty();
  }

  private Optional<Outcome> hear(Message message) {
    return switch (message) {
      case Message.Peer peer -> {
        Channel channel = new Channel(job.platform(), peer.descriptor()).trust();
        sockets.owner().push(channel::close);
        peers.put(peer.rank(), channel);
        yield Optional.empty();
      }
      case Message.Go go -> Optional.of(new Rendezvous.Wired(mapBoard(go.descriptor())));
      case Message.Failed failed -> {
        job.fail(failed.failure());
        toldHost = true;
        yield Optional.of(failed.passOn() ? Unwired.AGAIN : Unwired.OVER);
      }
      default -> Optional.of(Unwired.AGAIN);
    };
  }

  private Wiring mapBoard(int segment) {
    try {
      long address = Segments.map(job.platform(), segment, Board.bytes(job.size()), memory);
      peers.put(hostRank, host);
      return new Wiring(peers, new Board(job.platform(), address, job.size()), hostRank);
    } finally {
      job.platform().descriptors().close(segment);
    }
  }

  private void ask(Message message) {
    answerDue = job.after(Job.ANSWER_TIME);
    host.send(message);
  }

  /** Until the wiring starts, some ranks may not have come, and somebody must tell them. */
  private Outcome hostHasGone() {
    if (hostRank != UNKNOWN) {
      job.fail(Failures.death(job.members().rankOf(hostRank), Rendezvous.STEP));
    }
    return peers.isEmpty() ? Unwired.AGAIN : Unwired.OVER;
  }

  private Outcome giveUp() {
    if (!job.hasFailed()) {
      job.fail(hostRank == UNKNOWN ? rendezvous.silentHost() : RollCall.silent(job, hostRank));
    }
    return Unwired.OVER;
  }

  private void leave() {
    List<Channel> listeners = new ArrayList<>(peers.values());
    if (claimed && !toldHost) {
      listeners.add(host);
    }
    job.origin()
        .ifPresent(
            failure ->
                listeners.forEach(channel -> channel.trySend(new Message.Failed(failure, false))));
    rendezvous.poller.flush(listeners, job.after(Job.ANSWER_TIME));
    sockets.close();
  }
}
