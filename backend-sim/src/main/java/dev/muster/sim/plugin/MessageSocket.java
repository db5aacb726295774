package dev.muster.sim.plugin;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;

/** Whole messages, in order, over one socket. It moves only while it is asked about one. */
final class MessageSocket {
  /** A message on its way in or out. */
  static final class Message {
    final ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);
    final ByteBuffer body;

    Message(ByteBuffer body) {
      this.body = body;
    }

    boolean isDone() {
      return !length.hasRemaining() && !body.hasRemaining();
    }
  }

  private final Platform platform;
  private final int socket;
  private final Deque<Message> outgoing = new ArrayDeque<>();
  private final Deque<Message> incoming = new ArrayDeque<>();

  MessageSocket(Platform platform, int socket) {
    this.platform = platform;
    this.socket = socket;
  }

  Message send(ByteBuffer body) {
    var message = new Message(body);
    message.length.putInt(0, body.remaining());
    outgoing.add(message);
    return message;
  }

  Message receive(ByteBuffer room) {
    incoming.add(new Message(room));
    return incoming.getLast();
  }

  /** Moves what it can, and says whether this message is done. */
  boolean advance(Message asked) {
    while (!outgoing.isEmpty()
        && put(outgoing.getFirst().length)
        && put(outgoing.getFirst().body)) {
      outgoing.removeFirst();
    }
    while (!asked.isDone() && !incoming.isEmpty() && take(incoming.getFirst())) {
      incoming.removeFirst();
    }
    return asked.isDone();
  }

  /** Blocks until a message is done. */
  void finish(Message message) {
    while (!advance(message)) {
      int wanted = outgoing.isEmpty() ? Descriptors.READABLE : Descriptors.WRITABLE;
      platform.descriptors().poll(new int[] {socket}, new int[] {wanted}, -1);
    }
  }

  void close() {
    platform.descriptors().close(socket);
  }

  private boolean put(ByteBuffer bytes) {
    if (bytes.hasRemaining()) {
      platform.sockets().send(socket, bytes, Sockets.NONE);
    }
    return !bytes.hasRemaining();
  }

  private boolean take(Message message) {
    if (!fill(message.length)) {
      return false;
    }
    int length = message.length.getInt(0);
    SimPlugin.require(length <= message.body.capacity(), "a message is larger than its buffer");
    return fill(message.body.limit(length));
  }

  private boolean fill(ByteBuffer bytes) {
    if (bytes.hasRemaining() && platform.sockets().receive(socket, bytes).bytes() < 0) {
      throw new PlatformException("recvmsg", Errno.ECONNRESET);
    }
    return !bytes.hasRemaining();
  }
}
