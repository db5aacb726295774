package dev.muster.core.network.ib;

import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Waits on TCP for the one caller that has its handle, and drops all others. */
final class IbListener {
  private static final int MOST_CALLERS = 16;

  private record Caller(int socket, ByteBuffer greeting, Owner.Part part) {}

  private final Platform platform;
  private final Sockets sockets;
  private final IbConnection connection;
  private final Owner owner;
  private final int socket;
  private final IbHandle handle;
  private final Deque<Caller> callers = new ArrayDeque<>();
  private boolean accepted;

  /** It owns the connection until that is accepted. */
  IbListener(Platform platform, IbConnection connection, String ip, Owner owner) {
    this.platform = platform;
    this.sockets = platform.sockets();
    this.connection = connection;
    this.owner = owner;
    owner.push(this::closeUnlessAccepted);
    Endpoint.Inet anyPort = new Endpoint.Inet(ip, 0);
    int made = sockets.createTcp(anyPort.isIpv6());
    owner.push(() -> platform.descriptors().close(made));
    sockets.bind(made, anyPort);
    sockets.listen(made, MOST_CALLERS);
    ByteBuffer token = ByteBuffer.wrap(platform.self().random(IbHandle.TOKEN_BYTES));
    this.socket = made;
    this.handle = new IbHandle(token, sockets.localEndpoint(made), connection.address());
  }

  IbHandle handle() {
    return handle;
  }

  IbErrors errors() {
    return connection.errors();
  }

  Optional<IbConnection> accept() {
    if (accepted) {
      return Optional.empty();
    }
    admit();
    for (Caller caller : List.copyOf(callers)) {
      if (hasGreeted(caller)) {
        connection.connect(IbAddress.read(caller.greeting.position(IbHandle.TOKEN_BYTES)));
        acknowledge(caller);
        accepted = true;
        return Optional.of(connection);
      }
    }
    return Optional.empty();
  }

  void close() {
    Owners.release(owner);
  }

  private void admit() {
    int called = Retry.get(() -> sockets.accept(socket));
    if (called != Sockets.NONE) {
      Owner.Part part = owner.part();
      part.owner().push(() -> platform.descriptors().close(called));
      callers.add(new Caller(called, ByteBuffer.allocate(IbHandle.GREETING_BYTES), part));
      if (callers.size() > MOST_CALLERS) {
        drop(callers.getFirst());
      }
    }
  }

  private boolean hasGreeted(Caller caller) {
    boolean gone;
    try {
      gone = Retry.get(() -> sockets.receive(caller.socket, caller.greeting)).bytes() < 0;
    } catch (PlatformException e) {
      if (!IbDialer.isOfThePeer(e)) {
        throw e;
      }
      gone = true;
    }
    boolean whole = !caller.greeting.hasRemaining();
    boolean proved = whole && caller.greeting.slice(0, IbHandle.TOKEN_BYTES).equals(handle.token());
    if (!proved && (gone || whole)) {
      drop(caller);
    }
    return proved;
  }

  /** A caller that has gone finds that out, or is reported, at its own end. */
  private void acknowledge(Caller caller) {
    try {
      Retry.run(() -> sockets.send(caller.socket, ByteBuffer.allocate(1), Sockets.NONE));
    } catch (PlatformException e) {
      if (!IbDialer.isOfThePeer(e)) {
        throw e;
      }
    }
    drop(caller);
  }

  private void drop(Caller caller) {
    callers.removeIf(each -> each.socket == caller.socket);
    caller.part.close();
  }

  private void closeUnlessAccepted() {
    if (!accepted) {
      connection.close();
    }
  }
}
