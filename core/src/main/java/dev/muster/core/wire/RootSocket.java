package dev.muster.core.wire;

import dev.muster.core.support.Owner;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;

/** The socket of a root that listens already. It closes with its part. */
public record RootSocket(int socket, Root root, Owner.Part part) {
  /** Listens at a free port of this address. */
  public static RootSocket open(Platform platform, String ip, Owner owner) {
    Owner.Part part = owner.part();
    int socket = Tcp.listen(platform, new Endpoint.Inet(ip, 0), part);
    return new RootSocket(
        socket, new Root(ip, platform.sockets().localEndpoint(socket).port()), part);
  }
}
