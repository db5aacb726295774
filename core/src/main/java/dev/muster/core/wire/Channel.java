package dev.muster.core.wire;

import dev.muster.Communicator;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Messages over one socket, each after its length. Never blocks.
 *
 * <p>Trouble at the other end is never thrown: it shows as {@link #hasEnded}, after whatever that
 * end said first. An error on this side is thrown, and a second one closes the channel.
 */
public final class Channel {
  /** Room for a directory, and for an all-gather of the largest size. */
  public static final int MAX_TREE_FRAME = 2 * Communicator.MAX_GATHER_TOTAL_BYTES;

  private static final int MAX_STRANGER_FRAME = 16 * 1024;
  private static final int MAX_FRAME = Communicator.MAX_GATHER_BYTES + 1024;

  /** How long descriptors may be refused before that is an error, and not peers being slow. */
  private static final Duration HOLDING_TIME = Duration.ofSeconds(5);

  private record Frame(ByteBuffer bytes, int descriptor) {
    static Frame of(Message message) {
      return new Frame(
          ByteBuffer.wrap(new WireWriter().putBytes(MessageCodec.encode(message)).toBytes()),
          message.descriptor());
    }
  }

  private final Platform platform;
  private final int socket;
  private final Deque<Frame> unsent = new ArrayDeque<>();
  private final Deque<Integer> descriptors = new ArrayDeque<>();
  private ByteBuffer received = ByteBuffer.allocate(1024);
  private int maxFrame = MAX_STRANGER_FRAME;
  private boolean trusted;
  private boolean active;
  private boolean ended;
  private boolean closed;
  private boolean hadError;
  private boolean reset;
  private @Nullable Deadline heldUntil;

  /** Takes over a connected socket. */
  public Channel(Platform platform, int socket) {
    this.platform = platform;
    this.socket = socket;
  }

  /** The other end has proved that it has the id: it may send descriptors and large messages. */
  public Channel trust() {
    trusted = true;
    return allowFrames(MAX_FRAME);
  }

  public Channel allowFrames(int bytes) {
    maxFrame = bytes;
    return this;
  }

  /** Whether an error comes from the other end or the way to it, and not from this side. */
  public static boolean isRemote(PlatformException e) {
    return Stream.of(
            Errno.EPIPE,
            Errno.ECONNRESET,
            Errno.ECONNREFUSED,
            Errno.ETIMEDOUT,
            Errno.EHOSTUNREACH,
            Errno.ENETUNREACH,
            Errno.ENOTCONN)
        .anyMatch(e::is);
  }

  public Endpoint.Inet localEndpoint() {
    return platform.sockets().localEndpoint(socket);
  }

  /** Whether any bytes have come since this was last asked. */
  public boolean takeActivity() {
    boolean was = active;
    active = false;
    return was;
  }

  /** Sends what fits. The message's descriptor must stay open while {@link #hasUnsent}. */
  public void send(Message message) {
    if (message instanceof Message.Failed) {
      // Nothing that has yet to start matters now, and it could keep the news back.
      unsent.removeIf(frame -> frame.bytes.position() == 0);
      heldUntil = null;
    }
    send(Frame.of(message));
  }

  /** As {@link #send(Message)} on each, from one copy of the bytes. */
  public static void sendToAll(Collection<Channel> channels, Message message) {
    if (!channels.isEmpty()) {
      Frame frame = Frame.of(message);
      channels.forEach(
          channel -> channel.send(new Frame(frame.bytes.duplicate(), frame.descriptor)));
    }
  }

  private void send(Frame frame) {
    if (!ended) {
      unsent.add(frame);
      flush();
    }
  }

  /** For last words. If they cannot be sent, closing says enough. */
  public void trySend(Message message) {
    try {
      send(message);
    } catch (PlatformException e) {
      close();
    }
  }

  public boolean hasUnsent() {
    return !unsent.isEmpty();
  }

  /** Whether nothing more will arrive. {@link #next} may still have messages. */
  public boolean hasEnded() {
    return ended;
  }

  /** Whether it ended by an error, and not because the other end closed it. */
  public boolean wasReset() {
    return reset;
  }

  /** For how long the other host has not acknowledged anything, or 0 if it owes nothing. */
  public long unacknowledgedNanos() {
    return platform.sockets().unacknowledgedNanos(socket);
  }

  /** The next whole message that has arrived. Noise ends the channel. */
  public @Nullable Message next() {
    if (received.position() < Integer.BYTES) {
      return null;
    }
    int length = received.getInt(0);
    if (length < 0 || length > maxFrame) {
      close();
      return null;
    } else if (received.position() < Integer.BYTES + length) {
      if (received.capacity() < Integer.BYTES + length) {
        received = ByteBuffer.allocate(Integer.BYTES + length).put(received.flip());
      }
      return null;
    }
    byte[] frame = new byte[length];
    received.flip().position(Integer.BYTES).get(frame).compact();
    try {
      return MessageCodec.decode(frame, this::takeDescriptor);
    } catch (WireReader.Malformed noise) {
      close();
      return null;
    }
  }

  public void close() {
    if (!closed) {
      closed = true;
      ended = true;
      unsent.clear();
      received.clear();
      while (!descriptors.isEmpty()) {
        platform.descriptors().close(descriptors.remove());
      }
      platform.descriptors().close(socket);
    }
  }

  int socket() {
    return socket;
  }

  /** Whether sending waits for descriptors on other sockets to be received, which no poll shows. */
  boolean isHeld() {
    return heldUntil != null && hasUnsent();
  }

  void flush() {
    try {
      while (!unsent.isEmpty() && sendSome(unsent.element()) > 0) {
        if (!unsent.element().bytes.hasRemaining()) {
          unsent.remove();
        }
      }
    } catch (PlatformException e) {
      if (!isRemote(e)) {
        throw ownError(e);
      }
      unsent.clear();
    }
  }

  /** Takes in all that has arrived and fits, however little each call gives. */
  public void receiveAll() {
    for (int before = -1; before != received.position(); receive()) {
      before = received.position();
    }
  }

  /** Takes in what one call gives. */
  void receive() {
    if (ended || !received.hasRemaining()) {
      return;
    }
    try {
      Sockets.Received got = Retry.get(() -> platform.sockets().receive(socket, received));
      active |= got.bytes() > 0;
      if (got.bytes() < 0) {
        end();
      } else if (got.descriptor() != Sockets.NONE) {
        descriptors.add(got.descriptor());
        if (!trusted) {
          close();
        }
      }
    } catch (PlatformException e) {
      if (!isRemote(e)) {
        throw ownError(e);
      }
      reset = true;
      end();
    }
  }

  private void end() {
    ended = true;
    unsent.clear();
  }

  private int sendSome(Frame frame) {
    int descriptor = frame.bytes.position() == 0 ? frame.descriptor : Sockets.NONE;
    try {
      int sent = Retry.get(() -> platform.sockets().send(socket, frame.bytes, descriptor));
      heldUntil = null;
      return sent;
    } catch (PlatformException e) {
      if (!e.is(Errno.ETOOMANYREFS)) {
        throw e;
      }
      // Linux allows a user only as many descriptors on their way as one process may have open.
      heldUntil = heldUntil != null ? heldUntil : Deadline.after(platform.tasks(), HOLDING_TIME);
      if (heldUntil.hasPassed()) {
        throw e;
      }
      return 0;
    }
  }

  private int takeDescriptor() {
    if (descriptors.isEmpty()) {
      throw new WireReader.Malformed("its descriptor is missing");
    }
    return descriptors.remove();
  }

  private PlatformException ownError(PlatformException e) {
    if (hadError) {
      close();
    }
    hadError = true;
    return e;
  }
}
