package dev.muster.sim.os;

import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Sockets;
import dev.muster.sim.os.TcpSocket.State;
import dev.muster.sim.process.Client;
import java.nio.ByteBuffer;

/** One process's calls on TCP sockets, each of which has already begun. */
record TcpCalls(Client client, DescriptorTable table, IpStack stack) {
  int create(boolean ipv6) {
    table.requireRoom(1);
    return table.install(new TcpSocket(stack, ipv6));
  }

  void bind(TcpSocket socket, Endpoint endpoint) {
    Endpoint.Inet at = checked(socket, endpoint);
    client.require(IpAddresses.isAny(at.ip()) || stack.owns(at.ip()), Errno.EADDRNOTAVAIL);
    client.require(socket.local().port() == 0, Errno.EINVAL);
    client.require(stack.listenerAt(at) == null, Errno.EADDRINUSE);
    socket.bind(at.port() == 0 ? atFreePort(at.ip()) : at);
  }

  void listen(TcpSocket socket, int backlog) {
    client.require(socket.state() == State.FRESH || socket.isListening(), Errno.EINVAL);
    bindIfNeeded(socket);
    client.require(
        socket.isListening() || stack.listenerAt(socket.local()) == null, Errno.EADDRINUSE);
    socket.listen(backlog);
  }

  void connect(TcpSocket socket, Endpoint endpoint) {
    client.require(socket.state() != State.CONNECTING, Errno.EALREADY);
    client.require(socket.state() == State.FRESH, Errno.EISCONN);
    Endpoint.Inet at = checked(socket, endpoint);
    if (IpAddresses.isAny(at.ip())) {
      String loopback = at.isIpv6() ? IpAddresses.LOOPBACK_IPV6 : IpAddresses.LOOPBACK_IPV4;
      at = new Endpoint.Inet(loopback, at.port());
    }
    IpStack target =
        stack.owns(at.ip())
            ? stack
            : client.found(stack.internet.route(at.ip()).orElse(null), Errno.ENETUNREACH);
    bindIfNeeded(socket);
    socket.connect(target, at);
  }

  int accept(TcpSocket socket) {
    client.require(socket.isListening(), Errno.EINVAL);
    TcpSocket accepted = socket.accept();
    return accepted == null ? Sockets.NONE : table.install(accepted);
  }

  int send(TcpSocket socket, ByteBuffer bytes) {
    throwError(socket);
    client.require(
        socket.state() == State.CONNECTED || socket.state() == State.CONNECTING, Errno.EPIPE);
    return socket.send(bytes);
  }

  int receive(TcpSocket socket, ByteBuffer into) {
    client.require(socket.state() != State.FRESH && !socket.isListening(), Errno.ENOTCONN);
    if (socket.hasData()) {
      client.thread().madeProgress();
      return socket.receive(into);
    } else if (socket.hasPeerFinished()) {
      return -1;
    }
    throwError(socket);
    return socket.state() == State.BROKEN ? -1 : 0;
  }

  private void throwError(TcpSocket socket) {
    Errno error = socket.takeError();
    if (error != null) {
      throw client.fail(error);
    }
  }

  private void bindIfNeeded(TcpSocket socket) {
    if (socket.local().port() == 0) {
      socket.bind(atFreePort(socket.local().ip()));
    }
  }

  private Endpoint.Inet atFreePort(String ip) {
    return new Endpoint.Inet(ip, stack.freePort().orElseThrow(() -> client.fail(Errno.EADDRINUSE)));
  }

  private Endpoint.Inet checked(TcpSocket socket, Endpoint endpoint) {
    if (!(endpoint instanceof Endpoint.Inet given)) {
      throw client.fail(Errno.EAFNOSUPPORT);
    }
    String ip = client.found(IpAddresses.canonical(given.ip()).orElse(null), Errno.EINVAL);
    client.require(given.isIpv6() == socket.ipv6, Errno.EAFNOSUPPORT);
    return new Endpoint.Inet(ip, given.port());
  }
}
