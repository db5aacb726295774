package dev.muster.sim.os;

import dev.muster.platform.Descriptors;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One end of a Unix stream socket, with Linux's default buffer. */
final class UnixSocket extends OpenFile {
  private static final int BUFFER_BYTES = 212_992;
  private static final int MOST_SEGMENT_BYTES = 36_544;

  /** What one send left, or a part of it. Linux charges for its own record of it too. */
  private static final class Segment {
    final byte[] bytes;
    int position;
    @Nullable OpenFile attached;

    Segment(int size) {
      bytes = new byte[size];
    }

    int charge() {
      return Math.max(768, bytes.length + 576);
    }
  }

  private final Deque<Segment> incoming = new ArrayDeque<>(4);
  private final Deque<UnixSocket> unaccepted = new ArrayDeque<>(0);
  private int incomingCharge;
  private int backlog = -1;
  private @Nullable UnixSocket peer;
  private boolean closed;
  private boolean reset;
  private @Nullable Runnable unbind;
  private String user = "";
  private final InFlight inFlight;

  UnixSocket(InFlight inFlight) {
    this.inFlight = inFlight;
  }

  static void join(UnixSocket one, UnixSocket other) {
    one.peer = other;
    other.peer = one;
  }

  /** Notes the process that got it last, for the description of a hang. */
  UnixSocket usedBy(String process) {
    user = process;
    return this;
  }

  boolean isBound() {
    return unbind != null;
  }

  boolean isConnected() {
    return peer != null;
  }

  boolean isListening() {
    return backlog >= 0 && !closed;
  }

  boolean isPeerClosed() {
    return peer != null && peer.closed;
  }

  boolean isBacklogFull() {
    return unaccepted.size() > backlog;
  }

  void bind(Runnable unbind) {
    this.unbind = unbind;
  }

  void listen(int backlog) {
    this.backlog = backlog;
  }

  void admit(UnixSocket caller) {
    var server = new UnixSocket(inFlight).usedBy(user);
    // It shares the listener's address, but does not keep the name alive.
    server.bind(() -> {});
    join(caller, server);
    unaccepted.add(server);
    pollers.wakeAll();
  }

  @Nullable UnixSocket accept() {
    return unaccepted.poll();
  }

  int send(ByteBuffer bytes, @Nullable OpenFile attached) {
    UnixSocket to = Objects.requireNonNull(peer);
    int sent = 0;
    while (bytes.hasRemaining() && to.incomingCharge < BUFFER_BYTES) {
      var segment = new Segment(Math.min(bytes.remaining(), MOST_SEGMENT_BYTES));
      bytes.get(segment.bytes);
      if (sent == 0 && attached != null) {
        attached.retain();
        inFlight.sent();
        segment.attached = attached;
      }
      to.incoming.add(segment);
      to.incomingCharge += segment.charge();
      sent += segment.bytes.length;
    }
    to.pollers.wakeAll();
    return sent;
  }

  boolean hasData() {
    return !incoming.isEmpty();
  }

  /** Whether the peer closed with bytes unread. True once only. */
  boolean takeReset() {
    boolean was = reset;
    reset = false;
    return was;
  }

  /** Moves what fits, and stops after bytes that carry a file, which the caller must release. */
  @Nullable OpenFile receive(ByteBuffer into) {
    boolean wasWritable = hasRoomForPeer();
    OpenFile attached = null;
    while (attached == null && into.hasRemaining() && !incoming.isEmpty()) {
      Segment segment = incoming.getFirst();
      int count = Math.min(into.remaining(), segment.bytes.length - segment.position);
      into.put(segment.bytes, segment.position, count);
      segment.position += count;
      attached = segment.attached;
      segment.attached = null;
      if (segment.position == segment.bytes.length) {
        incomingCharge -= incoming.removeFirst().charge();
      }
    }
    if (attached != null) {
      inFlight.landed();
    }
    if (!wasWritable && peer != null) {
      peer.pollers.wakeAll();
    }
    return attached;
  }

  private boolean hasRoomForPeer() {
    return incomingCharge <= BUFFER_BYTES / 4;
  }

  @Override
  int ready(int wanted) {
    if (isListening()) {
      return unaccepted.isEmpty() ? 0 : wanted & Descriptors.READABLE;
    }
    if (peer == null || peer.closed) {
      return Descriptors.READABLE | (wanted & Descriptors.WRITABLE);
    }
    return wanted
        & ((hasData() ? Descriptors.READABLE : 0)
            | (peer.hasRoomForPeer() ? Descriptors.WRITABLE : 0));
  }

  @Override
  protected String describe() {
    if (isListening()) {
      return "listening socket";
    }
    return peer == null ? "socket" : "socket to " + peer.user;
  }

  @Override
  protected void closed() {
    shut(hasData());
  }

  private void shut(boolean resetPeer) {
    closed = true;
    if (unbind != null) {
      unbind.run();
    }
    if (peer != null) {
      peer.reset = resetPeer;
      peer.pollers.wakeAll();
    }
    while (!unaccepted.isEmpty()) {
      unaccepted.removeFirst().shut(true);
    }
    while (!incoming.isEmpty()) {
      OpenFile attached = incoming.removeFirst().attached;
      if (attached != null) {
        inFlight.landed();
        attached.release();
      }
    }
  }
}
