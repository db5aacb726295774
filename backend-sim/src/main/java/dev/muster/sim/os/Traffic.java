package dev.muster.sim.os;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** One host's open connections, and what it has sent. */
public final class Traffic {
  private final Set<TcpSocket> connections = new LinkedHashSet<>();
  private long bytesSent;
  private int mostConnections;

  public long bytesSent() {
    return bytesSent;
  }

  public int mostConnections() {
    return mostConnections;
  }

  List<TcpSocket> connections() {
    return List.copyOf(connections);
  }

  void sent(int bytes) {
    bytesSent += bytes;
  }

  void opened(TcpSocket end) {
    connections.add(end);
    mostConnections = Math.max(mostConnections, connections.size());
  }

  void closed(TcpSocket end) {
    connections.remove(end);
  }
}
