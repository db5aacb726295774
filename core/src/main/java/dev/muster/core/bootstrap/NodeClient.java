package dev.muster.core.bootstrap;

import dev.muster.core.bootstrap.NodeBootstrap.Outcome;
import dev.muster.core.bootstrap.NodeBootstrap.Unconnected;
import dev.muster.core.context.ControlBlock;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.NodeRanks;
import dev.muster.core.memory.Segments;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.ClientHandshake;
import dev.muster.core.wire.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A rank that has found its node's server: it makes its claim, and waits for sockets to its peers.
 */
final class NodeClient {
  private static final int UNKNOWN = -1;

  private final NodeBootstrap bootstrap;
  private final JoinContext context;
  private final NodeRanks node;
  private final Channel server;
  private final Owner.Part sockets;
  private final Owner memory;
  private final NavigableMap<Integer, Channel> peers = new TreeMap<>();
  private int serverRank = UNKNOWN;
  private boolean claimed;
  private boolean toldServer;

  /** Set once the server owes this client an answer. */
  private @Nullable Deadline answerDue;

  NodeClient(NodeBootstrap bootstrap, int socket, Owner sockets, Owner memory) {
    this.bootstrap = bootstrap;
    this.context = bootstrap.context;
    this.node = bootstrap.node;
    this.server = new Channel(context.platform(), socket);
    this.sockets = sockets.part();
    this.sockets.owner().push(server::close);
    this.memory = memory;
  }

  Outcome run() {
    Outcome outcome;
    try {
      outcome = converse();
    } catch (RuntimeException e) {
      if (!claimed) {
        sockets.close();
        throw e;
      }
      var _ = context.failure().fail(e);
      outcome = Unconnected.OVER;
    }
    if (outcome instanceof Unconnected) {
      leave();
    }
    return outcome;
  }

  private Outcome converse() {
    ClientHandshake handshake = new ClientHandshake(context, bootstrap.secret, server);
    while (true) {
      Deadline deadline = answerDue != null ? answerDue : bootstrap.deadline.current();
      bootstrap.poller.exchange(List.of(server), deadline.remainingNanos());
      for (Message message = server.next(); message != null; message = server.next()) {
        Optional<Outcome> outcome =
            serverRank == UNKNOWN ? claim(message, handshake) : hear(message);
        if (outcome.isPresent()) {
          return outcome.get();
        }
      }
      if (server.hasEnded()) {
        return serverHasGone();
      } else if (claimed && context.failure().hasFailed() && !toldServer) {
        // The server may be handing out sockets already. Then the peers must hear it from this
        // rank, so stay.
        toldServer = true;
        ask(new Message.Failed(context.failure().origin().orElseThrow(), false));
      } else if (deadline.hasPassed()) {
        if (!claimed || answerDue != null || context.failure().hasFailed()) {
          return giveUp();
        }
        ask(new Message.Expired());
      }
    }
  }

  private Optional<Outcome> claim(Message message, ClientHandshake handshake) {
    Optional<Message.Challenge> challenge = handshake.proven(message);
    if (challenge.isEmpty()) {
      return Optional.of(Unconnected.AGAIN);
    }
    serverRank = challenge.get().serverRank();
    toldServer = handshake.claim(challenge.get(), node.localRank(), node.size(), Optional.empty());
    claimed = true;
    return Optional.empty();
  }

  private Optional<Outcome> hear(Message message) {
    return switch (message) {
      case Message.Peer peer -> {
        Channel channel = new Channel(context.platform(), peer.descriptor()).trust();
        sockets.owner().push(channel::close);
        peers.put(peer.rank(), channel);
        yield Optional.empty();
      }
      case Message.Go go -> Optional.of(connected(go.descriptor()));
      case Message.Failed failed -> {
        context.failure().fail(failed.origin());
        toldServer = true;
        yield Optional.of(failed.passOn() ? Unconnected.AGAIN : Unconnected.OVER);
      }
      default -> Optional.of(Unconnected.AGAIN);
    };
  }

  private Outcome connected(int segment) {
    try {
      long address =
          Segments.map(context.platform(), segment, ControlBlock.bytes(node.size()), memory);
      peers.put(serverRank, server);
      return new NodeBootstrap.Connected(
          peers, new ControlBlock(context.platform(), address, node.size()), serverRank);
    } finally {
      context.platform().descriptors().close(segment);
    }
  }

  private void ask(Message message) {
    answerDue = context.after(JoinContext.ANSWER_TIME);
    server.send(message);
  }

  /** Until sockets are handed out, some ranks may not have come, and somebody must tell them. */
  private Outcome serverHasGone() {
    if (serverRank != UNKNOWN) {
      context.failure().fail(JoinFailures.death(node.rankOf(serverRank)));
    }
    return peers.isEmpty() ? Unconnected.AGAIN : Unconnected.OVER;
  }

  private Outcome giveUp() {
    if (!context.failure().hasFailed()) {
      context
          .failure()
          .fail(
              serverRank == UNKNOWN
                  ? bootstrap.silentServer()
                  : JoinFailures.silence(context, node.rankOf(serverRank)));
    }
    return Unconnected.OVER;
  }

  private void leave() {
    List<Channel> listeners = new ArrayList<>(peers.values());
    if (claimed && !toldServer) {
      listeners.add(server);
    }
    context
        .failure()
        .origin()
        .ifPresent(
            origin ->
                listeners.forEach(channel -> channel.trySend(new Message.Failed(origin, false))));
    bootstrap.poller.flush(listeners, context.after(JoinContext.ANSWER_TIME));
    sockets.close();
  }
}
