package dev.muster.core.network;

import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;

/** An open TCP socket, which its owner closes unless {@link #close} has. */
record Plug(Sockets sockets, int socket, Owner.Part part) {
  static Plug of(Platform platform, int socket, Owner owner) {
    Owner.Part part = owner.part();
    part.owner().push(() -> platform.descriptors().close(socket));
    return new Plug(platform.sockets(), socket, part);
  }

  int send(ByteBuffer bytes) {
    return Retry.get(() -> sockets.send(socket, bytes, Sockets.NONE));
  }

  /** The number of bytes that came, or -1 at the end. */
  int receive(ByteBuffer into) {
    return Retry.get(() -> sockets.receive(socket, into)).bytes();
  }

  void close() {
    part.close();
  }
}
