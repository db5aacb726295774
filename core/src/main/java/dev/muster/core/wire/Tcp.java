package dev.muster.core.wire;

import dev.muster.core.support.Owner;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Optional;

/** Listening and connecting. */
public final class Tcp {
  private static final int BACKLOG = 4096;
  private static final int ATTEMPTS = 3;

  private Tcp() {}

  public static boolean isLoopback(String ip) {
    return ip.equals("::1") || ip.matches("127\\.\\d+\\.\\d+\\.\\d+");
  }

  /** Listens until {@code part} closes. If it cannot, it closes the part. */
  public static int listen(Platform platform, Endpoint.Inet endpoint, Owner.Part part) {
    try {
      int socket = platform.sockets().createTcp(endpoint.isIpv6());
      part.owner().push(() -> platform.descriptors().close(socket));
      platform.sockets().bind(socket, endpoint);
      platform.sockets().listen(socket, BACKLOG);
      return socket;
    } catch (PlatformException e) {
      part.owner().unwind();
      throw e;
    }
  }

  /** Listens on every address. A host's own name often resolves to one that only it can reach. */
  public static int listenEverywhere(Platform platform, int port, Owner.Part part) {
    try {
      return listen(platform, new Endpoint.Inet("::", port), part);
    } catch (PlatformException e) {
      if (!e.is(Errno.EAFNOSUPPORT) && !e.is(Errno.EADDRNOTAVAIL)) {
        throw e;
      }
      return listen(platform, new Endpoint.Inet("0.0.0.0", port), part);
    }
  }

  /** Begins to connect, unless it is clear at once that this cannot be done now. */
  public static Optional<Channel> connect(Platform platform, Endpoint.Inet endpoint, Owner owner) {
    try {
      return tryConnect(platform, endpoint, owner);
    } catch (PlatformException e) {
      if (lacksPortOrAddress(e)) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** For a caller that blames the peer if there is no result: lasting trouble here is thrown. */
  public static Optional<Channel> connectToPeer(
      Platform platform, Endpoint.Inet endpoint, Owner owner) {
    for (int attempt = 1; ; attempt++) {
      try {
        return tryConnect(platform, endpoint, owner);
      } catch (PlatformException e) {
        if (attempt == ATTEMPTS || !lacksPortOrAddress(e)) {
          throw e;
        }
      }
    }
  }

  private static Optional<Channel> tryConnect(
      Platform platform, Endpoint.Inet endpoint, Owner owner) {
    try {
      int socket = platform.sockets().createTcp(endpoint.isIpv6());
      Channel channel = new Channel(platform, socket);
      owner.push(channel::close);
      platform.sockets().connect(socket, endpoint);
      return Optional.of(channel);
    } catch (PlatformException e) {
      if (Channel.isRemote(e)) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static boolean lacksPortOrAddress(PlatformException e) {
    return e.is(Errno.EAGAIN) || e.is(Errno.EAFNOSUPPORT) || e.is(Errno.EADDRNOTAVAIL);
  }
}
