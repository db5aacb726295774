package dev.muster.core.control;

import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.ClientHandshake;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Secret;
import dev.muster.core.wire.Tcp;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntConsumer;

/**
 * A rank's sockets to other ranks: one to each of its node, and across nodes to its neighbours in
 * the tree and to whomever it has had to talk to. Only the control task uses it.
 */
final class PeerConnections {
  private final JoinContext context;
  private final Secret secret;
  private final List<PeerConnection> all = new ArrayList<>();
  private final Map<Integer, PeerConnection> sending = new HashMap<>();
  private final Owner owner;
  private final IntConsumer refused;
  private Optional<Directory> directory = Optional.empty();

  /** {@code refused} hears of a rank that does not take a connection. */
  PeerConnections(JoinContext context, Secret secret, Owner owner, IntConsumer refused) {
    this.context = context;
    this.secret = secret;
    this.owner = owner;
    this.refused = refused;
  }

  void dialBy(Directory known) {
    directory = Optional.of(known);
  }

  /** Takes over a channel whose other end has proved itself. */
  PeerConnection add(int peer, PeerConnection.Kind kind, Channel channel) {
    return add(new PeerConnection(peer, kind, channel, context.clock().getAsLong(), null));
  }

  List<PeerConnection> all() {
    return List.copyOf(all);
  }

  List<Channel> channels() {
    List<Channel> channels = new ArrayList<>(all.size());
    all.forEach(connection -> channels.add(connection.channel));
    return channels;
  }

  /** Every rank at the other end of one. */
  Set<Integer> peers() {
    Set<Integer> peers = new TreeSet<>();
    all.forEach(connection -> peers.add(connection.peer));
    return peers;
  }

  /** The connection on which this rank sends to a peer, if there is one. */
  Optional<PeerConnection> to(int peer) {
    return Optional.ofNullable(sending.get(peer));
  }

  /** Sends, and first connects if need be. Nothing is sent once a connection has ended. */
  void send(int peer, Message message) {
    if (!sending.containsKey(peer)) {
      dial(peer);
    }
    to(peer).ifPresent(connection -> connection.send(message));
  }

  /** As {@link #send} to each, with one copy of the bytes for all that can take them now. */
  void sendToAll(Collection<Integer> peers, Message message) {
    List<Channel> ready = new ArrayList<>();
    for (int peer : peers) {
      Optional<PeerConnection> connection = to(peer).filter(PeerConnection::isProved);
      connection.ifPresentOrElse(open -> ready.add(open.channel), () -> send(peer, message));
    }
    Channel.sendToAll(ready, message);
  }

  void remove(PeerConnection connection) {
    all.remove(connection);
    owner.release(connection.channel::close);
  }

  private void dial(int peer) {
    Optional<Channel> call =
        directory.flatMap(
            known -> Tcp.connectToPeer(context.platform(), known.endpoint(peer), owner));
    if (call.isPresent()) {
      ClientHandshake handshake = new ClientHandshake(context, secret, call.get());
      long now = context.clock().getAsLong();
      add(new PeerConnection(peer, PeerConnection.Kind.OUTBOUND, call.get(), now, handshake));
    } else {
      refused.accept(peer);
    }
  }

  private PeerConnection add(PeerConnection connection) {
    owner.push(connection.channel::close);
    all.add(connection);
    if (connection.kind != PeerConnection.Kind.LOCAL) {
      connection.channel.allowFrames(Channel.MAX_TREE_FRAME);
    }
    if (connection.kind != PeerConnection.Kind.INBOUND) {
      sending.put(connection.peer, connection);
    }
    return connection;
  }
}
