package dev.muster.core.network;

import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lets invited peers in. Its port is open only while one is expected. */
final class Doorway {
  /** Beyond these, the oldest connection that has proved nothing is dropped. */
  static final int MOST_STRANGERS = 16;

  private static final int BACKLOG = 4096;
  private static final int PORT_ATTEMPTS = 8;

  private record Door(Plug plug, Endpoint.Inet at) {}

  private record Caller(Plug plug, ByteBuffer hello) {}

  private record Guest(Connection connection, Invitation invitation) {}

  private final Site site;
  private final Signer signer;
  private final String ip;
  private final Owner owner;
  private final Map<Integer, Guest> expected = new HashMap<>();
  private final Deque<Caller> callers = new ArrayDeque<>();
  private @Nullable Door door;

  Doorway(Site site, Signer signer, String ip, Owner owner) {
    this.site = site;
    this.signer = signer;
    this.ip = ip;
    this.owner = owner;
  }

  void invite(Connection connection) {
    Door open = door != null ? door : open();
    door = open;
    var invitation =
        new Invitation(open.at(), site.platform().self().random(Invitation.NONCE_BYTES));
    expected.put(connection.peer(), new Guest(connection, invitation));
    site.mailbox().send(connection.peer(), Mailbox.Subject.CONNECTION, invitation.toBytes());
  }

  void watch(Watch watch) {
    if (door != null) {
      watch.add(door.plug(), true, false);
      callers.forEach(caller -> watch.add(caller.plug(), true, false));
    }
  }

  /** Says whether a peer came in. */
  boolean advance(Watch watch) {
    Door open = door;
    if (open == null) {
      return false;
    }
    int before = expected.size();
    callers.removeIf(caller -> watch.ready(caller.plug()) != 0 && isDealtWith(caller));
    if (watch.ready(open.plug()) != 0) {
      accept(open.plug());
    }
    if (expected.isEmpty()) {
      callers.forEach(caller -> caller.plug().close());
      callers.clear();
      open.plug().close();
      door = null;
    }
    return expected.size() < before;
  }

  private Door open() {
    Sockets sockets = site.platform().sockets();
    var anyPort = new Endpoint.Inet(ip, 0);
    for (int attempt = 1; ; attempt++) {
      Plug plug = Plug.of(site.platform(), sockets.createTcp(anyPort.isIpv6()), owner);
      try {
        sockets.bind(plug.socket(), anyPort);
        sockets.listen(plug.socket(), BACKLOG);
        return new Door(plug, sockets.localEndpoint(plug.socket()));
      } catch (PlatformException e) {
        plug.close();
        if (attempt == PORT_ATTEMPTS || !e.is(Errno.EADDRINUSE)) {
          throw e;
        }
      }
    }
  }

  private void accept(Plug listener) {
    int socket = Retry.get(() -> listener.sockets().accept(listener.socket()));
    if (socket != Sockets.NONE) {
      Plug plug = Plug.of(site.platform(), socket, owner);
      callers.add(new Caller(plug, ByteBuffer.allocate(Invitation.HELLO_BYTES)));
      if (callers.size() > expected.size() + MOST_STRANGERS) {
        callers.removeFirst().plug().close();
      }
    }
  }

  private boolean isDealtWith(Caller caller) {
    try {
      if (caller.plug().receive(caller.hello()) >= 0 && caller.hello().hasRemaining()) {
        return false;
      }
    } catch (PlatformException e) {
      if (!Broken.isCause(e)) {
        throw e;
      }
    }
    int rank = caller.hello().getInt(0);
    Guest guest = expected.get(rank);
    if (guest != null
        && !caller.hello().hasRemaining()
        && MessageDigest.isEqual(guest.invitation().hello(signer, rank), caller.hello().array())) {
      expected.remove(rank);
      guest.connection().attach(caller.plug(), guest.invitation().answer(signer));
    } else {
      caller.plug().close();
    }
    return true;
  }
}
