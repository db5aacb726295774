package dev.muster.core.network.ib;

import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** A connect under way: it tells a listener its queue pair over TCP, and waits for one byte. */
final class IbDialer {
  private static final List<Errno> OF_THE_PEER =
      List.of(
          Errno.ECONNREFUSED,
          Errno.ECONNRESET,
          Errno.EPIPE,
          Errno.ETIMEDOUT,
          Errno.EHOSTUNREACH,
          Errno.ENETUNREACH);

  /** A host that is short of ports may soon have one, but its peer must not wait for ever. */
  private static final int DIAL_ATTEMPTS = 16;

  private final Sockets sockets;
  private final IbConnection connection;
  private final IbHandle handle;
  private final Owner owner;
  private final int socket;
  private final ByteBuffer greeting;
  private int attempts;
  private boolean dialed;
  private boolean connected;

  /** It owns the connection until that is made. */
  IbDialer(Platform platform, IbConnection connection, IbHandle handle, Owner owner) {
    this.sockets = platform.sockets();
    this.connection = connection;
    this.handle = handle;
    this.owner = owner;
    owner.push(this::closeUnlessConnected);
    connection.connect(handle.address());
    int made = sockets.createTcp(handle.endpoint().isIpv6());
    owner.push(() -> platform.descriptors().close(made));
    this.socket = made;
    this.greeting = handle.greetingFrom(connection.address());
  }

  /** Whether a socket's error tells of the other end or the path, and not of this process. */
  static boolean isOfThePeer(PlatformException e) {
    return OF_THE_PEER.stream().anyMatch(e::is);
  }

  /** The connection, once it is made. After that, or an error, nothing else is left. */
  Optional<IbConnection> advance() {
    try {
      connected = isAcknowledged();
    } catch (PlatformException e) {
      owner.unwind();
      throw isOfThePeer(e) ? unreachable(String.valueOf(e.getMessage())) : e;
    }
    if (!connected) {
      return Optional.empty();
    }
    owner.unwind();
    return Optional.of(connection);
  }

  void cancel() {
    Owners.release(owner);
  }

  private boolean isAcknowledged() {
    if (!dialed) {
      dialed = dial();
    }
    if (dialed && greeting.hasRemaining()) {
      Retry.run(() -> sockets.send(socket, greeting, Sockets.NONE));
    }
    if (greeting.hasRemaining()) {
      return false;
    }
    int bytes = Retry.get(() -> sockets.receive(socket, ByteBuffer.allocate(1))).bytes();
    if (bytes < 0) {
      throw unreachable("it hung up");
    }
    return bytes > 0;
  }

  private boolean dial() {
    try {
      sockets.connect(socket, handle.endpoint());
      return true;
    } catch (PlatformException e) {
      if (e.is(Errno.EAGAIN) && ++attempts < DIAL_ATTEMPTS) {
        return false;
      }
      throw e;
    }
  }

  private PlatformException unreachable(String why) {
    return IbErrors.unreachable(handle.endpoint().toString(), why);
  }

  private void closeUnlessConnected() {
    if (!connected) {
      connection.close();
    }
  }
}
