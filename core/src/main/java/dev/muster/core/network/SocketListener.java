package dev.muster.core.network;

import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Channel;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Network;
import dev.muster.platform.PlatformException;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Waits for one peer's connection. Strangers cost it a descriptor at most, and only for a while.
 */
final class SocketListener implements Network.Listener {
  /** Beyond these, the oldest connection that has proved nothing is dropped. */
  private static final int MOST_STRANGERS = 16;

  private static final int BACKLOG = 128;
  private static final int PORT_ATTEMPTS = 8;

  private record Caller(SocketNetwork.Socket socket, ByteBuffer proof) {}

  private final SocketNetwork network;
  private final byte[] nonce;
  private final SocketNetwork.Socket listener;
  private final Endpoint.Inet at;
  private final Deque<Caller> callers = new ArrayDeque<>();

  SocketListener(SocketNetwork network, Endpoint.Inet anyPort, byte[] nonce) {
    this.network = network;
    this.nonce = nonce;
    SocketNetwork.Socket socket = null;
    Endpoint.Inet bound = null;
    for (int attempt = 1; socket == null || bound == null; attempt++) {
      socket = network.open(anyPort);
      try {
        network.sockets().bind(socket.descriptor, anyPort);
        network.sockets().listen(socket.descriptor, BACKLOG);
        bound = network.sockets().localEndpoint(socket.descriptor);
      } catch (PlatformException e) {
        socket.close();
        if (attempt == PORT_ATTEMPTS || !e.is(Errno.EADDRINUSE)) {
          throw e;
        }
      }
    }
    this.listener = socket;
    this.at = bound;
  }

  @Override
  public byte[] handle() {
    return new WireWriter().putText(at.ip()).putInt(at.port()).putBytes(nonce).toBytes();
  }

  @Override
  public Optional<Network.Receiver> accept() {
    for (int i = 0; i < MOST_STRANGERS; i++) {
      Optional<SocketNetwork.Socket> called = listener.accept();
      if (called.isEmpty()) {
        break;
      }
      callers.add(new Caller(called.get(), ByteBuffer.allocate(SocketNetwork.PROOF_BYTES)));
    }
    for (Caller caller : List.copyOf(callers)) {
      boolean open = hear(caller);
      if (open && caller.proof().hasRemaining()) {
        continue;
      }
      callers.remove(caller);
      if (open && MessageDigest.isEqual(network.proof(true, nonce), caller.proof().array())) {
        caller.socket().trust();
        return Optional.of(new SocketReceiver(caller.socket(), network.proof(false, nonce)));
      }
      caller.socket().close();
    }
    while (callers.size() > MOST_STRANGERS) {
      callers.removeFirst().socket().close();
    }
    return Optional.empty();
  }

  @Override
  public void close() {
    Owner all = new Owner();
    all.push(listener::close);
    callers.forEach(caller -> all.push(caller.socket()::close));
    all.unwind();
    Failures.report(all.takeRefusals(), OptionalInt.empty());
  }

  /** Says whether the caller is still there. */
  private static boolean hear(Caller caller) {
    try {
      caller.socket().receive(caller.proof());
      return true;
    } catch (EOFException e) {
      return false;
    } catch (PlatformException e) {
      if (Channel.isRemote(e)) {
        return false;
      }
      throw e;
    }
  }
}
