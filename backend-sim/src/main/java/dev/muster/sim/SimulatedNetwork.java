package dev.muster.sim;

import dev.muster.platform.Endpoint;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * What joins a simulation's hosts. Every network namespace has {@code lo} and {@code eth0}, each
 * with an IPv4 and an IPv6 address, and each host's name resolves to the addresses of its own
 * {@code eth0}. A host is given by its place in the machine's list.
 *
 * <p>Call its methods where {@link Simulation}'s may be called.
 */
public interface SimulatedNetwork {
  /** A host's IPv4 address: {@code 10.0.0.1} for the first, and so on. */
  String address(int host);

  /** A host's IPv6 address: {@code fd00::1} for the first, and so on. */
  String ipv6Address(int host);

  /** Sets how long what is sent from now on takes between hosts. The default is 50 microseconds. */
  void delay(Duration oneWay);

  /** Keeps a host's name from resolving until the virtual clock shows this time. */
  void resolveFrom(int host, Duration time);

  /**
   * Cuts these hosts off from all others, without a word. What is sent across the cut waits for
   * {@link #repair}, and an attempt to connect gives up after 127 seconds.
   */
  void partition(Set<Integer> hosts);

  /** As {@link #partition}, between two hosts only. Both still reach all others. */
  void cut(int host, int other);

  /** Ends every partition and cut. */
  void repair();

  /** Resets every TCP connection between two hosts, or within one, and says how many there were. */
  int reset(int host, int other);

  /** The bytes that a host has sent, over TCP and through its network cards. */
  long bytesSent(int host);

  /** The bytes that a host has sent through one of its machine's network cards. */
  long bytesSent(int host, String card);

  /** Takes the port of a network card down, or brings it up again. TCP does not use those cards. */
  void setPortActive(int host, String card, boolean active);

  /** The most TCP connections that a host has had open at once, counting each end that it had. */
  int mostConnections(int host);

  /** Where a host's processes listen for TCP now. */
  List<Endpoint.Inet> listeners(int host);
}
