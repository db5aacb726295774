package dev.muster.sim.os;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.sim.sched.Timer;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A TCP socket. All that one end learns of the other comes over a {@link PacketQueue}. */
final class TcpSocket extends OpenFile {
  private static final int WINDOW_BYTES = 1 << 20;

  /** The part of the window that the receiver holds. The rest is still with the sender. */
  private static final int RECEIVED_BYTES = 1 << 17;

  private static final long CONNECT_NANOS = 127_000_000_000L;
  private static final long RETRY_NANOS = 1_000_000_000;

  enum State {
    FRESH,
    LISTENING,
    CONNECTING,
    CONNECTED,
    /** Refused, timed out or reset. */
    BROKEN,
    CLOSED
  }

  final boolean ipv6;
  private final IpStack stack;
  private final Deque<ByteBuffer> incoming = new ArrayDeque<>(2);
  private final Deque<TcpSocket> unaccepted = new ArrayDeque<>(0);
  private State state = State.FRESH;
  private Endpoint.Inet local;
  private String remote = "";
  private int backlog;
  private @Nullable TcpSocket peer;
  private @Nullable PacketQueue wire;
  private @Nullable Timer timeout;
  private @Nullable Errno error;
  private boolean peerFinished;

  /** What this end has sent and the other has not read. */
  private int unread;

  TcpSocket(IpStack stack, boolean ipv6) {
    this.stack = stack;
    this.ipv6 = ipv6;
    this.local = new Endpoint.Inet(ipv6 ? IpAddresses.ANY_IPV6 : IpAddresses.ANY_IPV4, 0);
  }

  State state() {
    return state;
  }

  Endpoint.Inet local() {
    return local;
  }

  boolean isListening() {
    return state == State.LISTENING;
  }

  void bind(Endpoint.Inet at) {
    local = at;
    stack.take(at.port(), this);
  }

  void listen(int backlog) {
    this.backlog = backlog;
    state = State.LISTENING;
  }

  @Nullable TcpSocket accept() {
    return unaccepted.poll();
  }

  void connect(IpStack target, Endpoint.Inet at) {
    if (IpAddresses.isAny(local.ip())) {
      local = new Endpoint.Inet(stack.sourceFor(at.ip()), local.port());
    }
    var server = new TcpSocket(target, at.isIpv6());
    server.local = at;
    server.aimAt(this);
    aimAt(server);
    state = State.CONNECTING;
    timeout = stack.internet.scheduler().after(CONNECT_NANOS, () -> fail(Errno.ETIMEDOUT));
    tell(TcpSocket::called);
  }

  /** Why the connection broke. It is told once. */
  @Nullable Errno takeError() {
    Errno was = error;
    error = null;
    return was;
  }

  int send(ByteBuffer bytes) {
    int count = state == State.CONNECTED ? Math.min(bytes.remaining(), WINDOW_BYTES - unread) : 0;
    if (count > 0) {
      byte[] segment = new byte[count];
      bytes.get(segment);
      unread += count;
      stack.traffic.sent(count);
      tell(other -> other.arrived(ByteBuffer.wrap(segment)));
    }
    return count;
  }

  long unacknowledgedNanos() {
    return wire == null || (state != State.CONNECTED && state != State.CONNECTING)
        ? 0
        : wire.overdueNanos();
  }

  boolean hasData() {
    return !incoming.isEmpty();
  }

  boolean hasPeerFinished() {
    return peerFinished;
  }

  int receive(ByteBuffer into) {
    int start = into.position();
    while (into.hasRemaining() && hasData()) {
      ByteBuffer segment = incoming.getFirst();
      int count = Math.min(into.remaining(), segment.remaining());
      into.put(segment.slice(segment.position(), count));
      if (!segment.position(segment.position() + count).hasRemaining()) {
        incoming.removeFirst();
      }
    }
    TcpSocket sender = Objects.requireNonNull(peer);
    boolean hadRoom = sender.hasRoom();
    sender.unread -= into.position() - start;
    if (!hadRoom) {
      sender.pollers.wakeAll();
    }
    return into.position() - start;
  }

  boolean resetIfJoinedTo(int host) {
    if (state != State.CONNECTED || peer == null || peer.stack.host != host) {
      return false;
    }
    wasReset();
    peer.wasReset();
    return true;
  }

  @Override
  int ready(int wanted) {
    return switch (state) {
      case LISTENING -> unaccepted.isEmpty() ? 0 : wanted & Descriptors.READABLE;
      case CONNECTING -> 0;
      case CONNECTED ->
          wanted
              & ((hasData() || peerFinished ? Descriptors.READABLE : 0)
                  | (hasRoom() ? Descriptors.WRITABLE : 0));
      case FRESH, BROKEN, CLOSED -> Descriptors.READABLE | (wanted & Descriptors.WRITABLE);
    };
  }

  @Override
  protected String describe() {
    if (isListening()) {
      return "socket listening at " + local;
    }
    return remote.isEmpty() ? "TCP socket" : "socket to " + remote;
  }

  @Override
  protected void closed() {
    shut(hasData());
  }

  private void shut(boolean abruptly) {
    State was = state;
    leave(State.CLOSED);
    stack.giveBack(local.port(), this);
    incoming.clear();
    if (was == State.CONNECTED || was == State.CONNECTING) {
      tell(abruptly || was == State.CONNECTING ? TcpSocket::wasReset : TcpSocket::finished);
    }
    while (!unaccepted.isEmpty()) {
      unaccepted.removeFirst().shut(true);
    }
  }

  private boolean hasRoom() {
    return unread <= WINDOW_BYTES / 3 * 2;
  }

  private void aimAt(TcpSocket other) {
    peer = other;
    remote = other.local.toString();
    wire = new PacketQueue(stack.internet, stack.host, other.stack.host);
  }

  private void tell(Consumer<TcpSocket> arrival) {
    TcpSocket other = Objects.requireNonNull(peer);
    Objects.requireNonNull(wire).send(() -> arrival.accept(other));
  }

  /** The caller's first packet has come to this, the would-be accepted end. */
  private void called() {
    TcpSocket caller = Objects.requireNonNull(peer);
    TcpSocket listener = stack.listenerAt(local);
    if (caller.state != State.CONNECTING) {
      return;
    } else if (listener == null) {
      tell(TcpSocket::wasReset);
    } else if (listener.unaccepted.size() > listener.backlog) {
      // Linux drops it, and the caller sends it again.
      stack.internet.scheduler().after(RETRY_NANOS, () -> caller.tell(TcpSocket::called));
    } else {
      established();
      listener.unaccepted.add(this);
      listener.pollers.wakeAll();
      tell(TcpSocket::answered);
    }
  }

  private void answered() {
    if (state == State.CONNECTING) {
      established();
    } else {
      tell(TcpSocket::wasReset);
    }
  }

  private void established() {
    leave(State.CONNECTED);
    stack.traffic.opened(this);
  }

  private void arrived(ByteBuffer segment) {
    if (state == State.CONNECTED) {
      incoming.add(segment);
      pollers.wakeAll();
    } else {
      tell(TcpSocket::wasReset);
    }
  }

  private void finished() {
    peerFinished = state == State.CONNECTED;
    pollers.wakeAll();
  }

  private void wasReset() {
    if (state == State.CONNECTING) {
      fail(Errno.ECONNREFUSED);
    } else if (state == State.CONNECTED) {
      dropUndelivered();
      fail(peerFinished ? Errno.EPIPE : Errno.ECONNRESET);
    }
  }

  /** A sender that resets the connection gives up what it still held, and its end with it. */
  private void dropUndelivered() {
    int room = RECEIVED_BYTES;
    for (ByteBuffer segment : incoming) {
      peerFinished &= segment.remaining() <= room;
      segment.limit(segment.position() + Math.min(segment.remaining(), room));
      room -= segment.remaining();
    }
    incoming.removeIf(segment -> !segment.hasRemaining());
  }

  private void fail(Errno why) {
    error = why;
    leave(State.BROKEN);
  }

  private void leave(State next) {
    state = next;
    stack.traffic.closed(this);
    if (timeout != null) {
      timeout.cancel();
      timeout = null;
    }
    pollers.wakeAll();
  }
}
