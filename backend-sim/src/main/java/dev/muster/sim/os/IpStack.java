package dev.muster.sim.os;

import dev.muster.platform.Endpoint;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One network namespace: its interfaces and its ports. */
final class IpStack {
  private static final int FIRST_FREE_PORT = 32_768;
  private static final int FREE_PORTS = 28_232;

  final Internet internet;
  final int host;
  final Traffic traffic;
  private final String ipv4;
  private final String ipv6;
  private final Map<Integer, List<TcpSocket>> ports = new TreeMap<>();
  private int portsPicked;

  IpStack(Internet internet, int host, int number) {
    this.internet = internet;
    this.host = host;
    this.traffic = internet.traffic(host);
    this.ipv4 = IpAddresses.ipv4(number);
    this.ipv6 = IpAddresses.ipv6(number);
  }

  List<String> addresses() {
    return List.of(ipv4, ipv6);
  }

  List<Sockets.Interface> interfaces() {
    return List.of(
        new Sockets.Interface("lo", IpAddresses.LOOPBACK_IPV4, 8, true),
        new Sockets.Interface("eth0", ipv4, 8, false),
        new Sockets.Interface("lo", IpAddresses.LOOPBACK_IPV6, 128, true),
        new Sockets.Interface("eth0", ipv6, 64, false));
  }

  List<String> resolve(String name) {
    if (name.equalsIgnoreCase("localhost")) {
      return List.of(IpAddresses.LOOPBACK_IPV4, IpAddresses.LOOPBACK_IPV6);
    }
    return IpAddresses.canonical(name).map(List::of).orElseGet(() -> internet.resolve(name, host));
  }

  boolean owns(String ip) {
    return IpAddresses.isLoopback(ip) || ip.equals(ipv4) || ip.equals(ipv6);
  }

  /** The address from which this one is reached. */
  String sourceFor(String ip) {
    if (IpAddresses.isLoopback(ip)) {
      return IpAddresses.isIpv6(ip) ? IpAddresses.LOOPBACK_IPV6 : IpAddresses.LOOPBACK_IPV4;
    }
    return IpAddresses.isIpv6(ip) ? ipv6 : ipv4;
  }

  OptionalInt freePort() {
    for (int tries = 0; tries < FREE_PORTS; tries++) {
      int port = FIRST_FREE_PORT + portsPicked++ % FREE_PORTS;
      if (!ports.containsKey(port)) {
        return OptionalInt.of(port);
      }
    }
    return OptionalInt.empty();
  }

  void take(int port, TcpSocket socket) {
    ports.computeIfAbsent(port, _ -> new ArrayList<>(1)).add(socket);
  }

  void giveBack(int port, TcpSocket socket) {
    ports.computeIfPresent(port, (_, all) -> all.remove(socket) && all.isEmpty() ? null : all);
  }

  /** The listener that takes what comes for this address or, if it is a wildcard, for any. */
  @Nullable TcpSocket listenerAt(Endpoint.Inet at) {
    for (TcpSocket socket : ports.getOrDefault(at.port(), List.of())) {
      String bound = socket.local().ip();
      if (socket.isListening()
          && (IpAddresses.covers(bound, at.ip()) || IpAddresses.covers(at.ip(), bound))) {
        return socket;
      }
    }
    return null;
  }

  Stream<Endpoint.Inet> listeners() {
    return ports.values().stream()
        .flatMap(List::stream)
        .filter(TcpSocket::isListening)
        .map(TcpSocket::local);
  }
}
