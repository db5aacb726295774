package dev.muster.core.control;

import dev.muster.core.context.JoinContext;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.ClientHandshake;
import dev.muster.core.wire.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One socket to another rank.
 *
 * <p>Across nodes a rank sends only on connections that it has made, and reads those that it has
 * accepted. So a process that dies has nothing unread on the former, and its kernel ends them in
 * good order. That tells a death from a reset, and keeps a rank's last words from being lost.
 */
final class PeerConnection {
  enum Kind {
    /** A Unix socket, which goes both ways. */
    LOCAL,
    /** One that the peer has made. */
    INBOUND,
    /** One that this rank has made. */
    OUTBOUND
  }

  final int peer;
  final Kind kind;
  final Channel channel;
  final long openedNanos;

  /** Whether the peer has said anything on it since the bootstrap. */
  boolean heard;

  private final List<Message> queued = new ArrayList<>();
  private @Nullable ClientHandshake handshake;

  /** With a handshake, messages wait until the peer has proved itself. */
  PeerConnection(
      int peer, Kind kind, Channel channel, long openedNanos, @Nullable ClientHandshake handshake) {
    this.peer = peer;
    this.kind = kind;
    this.channel = channel;
    this.openedNanos = openedNanos;
    this.handshake = handshake;
  }

  void send(Message message) {
    if (handshake == null) {
      channel.send(message);
    } else if (!(message instanceof Message.Heartbeat)) {
      queued.add(message);
    }
  }

  boolean isProved() {
    return handshake == null;
  }

  boolean hasUnsent() {
    return !channel.hasEnded() && (channel.hasUnsent() || !queued.isEmpty());
  }

  /** The next message from the peer. */
  @Nullable Message next(JoinContext context) {
    Message message = channel.next();
    if (message == null || handshake == null) {
      heard |= message != null;
      return message;
    }
    Optional<Message.Challenge> challenge = handshake.proven(message);
    if (challenge.isEmpty() || challenge.get().serverRank() != peer) {
      // The peer has closed, and another program has its port.
      channel.close();
      return null;
    }
    handshake.claim(
        challenge.get(), context.rank(), context.size(), Optional.empty(), Optional.empty());
    handshake = null;
    queued.forEach(channel::send);
    queued.clear();
    return next(context);
  }
}
