package dev.muster.sim.verbs;

import dev.muster.platform.Verbs.Gid;
import dev.muster.platform.Verbs.GidEntry;
import dev.muster.platform.Verbs.Port;
import dev.muster.platform.Verbs.Route;
import dev.muster.sim.machine.Machine;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * One host's network card, with one port. That is an active InfiniBand port, unless the machine has
 * the port's sysfs files {@code state} and {@code link_layer} and they say otherwise.
 */
public final class Card {
  private static final int UNICAST_LIDS = 0xbfff;
  private static final int MTU_4096 = 5;
  private static final int MBITS = 200_000;
  private static final long LINK_LOCAL = 0xfe80L << 48;
  private static final long MAPPED_IPV4 = 0xffffL << 32;

  final int host;
  private final int serial;
  private final boolean ethernet;
  private final Deque<Runnable> writesToGpus = new ArrayDeque<>();
  private boolean active;
  private long bytesSent;

  Card(Machine machine, int host, String name, int serial) {
    String port = "/sys/class/infiniband/" + name + "/ports/1/";
    this.host = host;
    this.serial = serial;
    this.ethernet = machine.files().getOrDefault(port + "link_layer", "").contains("Ethernet");
    this.active = machine.files().getOrDefault(port + "state", "ACTIVE").contains("ACTIVE");
  }

  public void setActive(boolean active) {
    this.active = active;
  }

  public long bytesSent() {
    return bytesSent;
  }

  boolean isActive() {
    return active;
  }

  void sent(int bytes) {
    bytesSent += bytes;
  }

  Port port() {
    return new Port(active, ethernet, ethernet, ethernet ? 0 : lid(), MTU_4096, MBITS);
  }

  /** RoCE has each address twice, and the link-local one first, as Mellanox's cards do. */
  List<GidEntry> gids() {
    Gid linkLocal = new Gid(LINK_LOCAL, serial + 1L);
    Gid ipv4 = new Gid(0, MAPPED_IPV4 | ((100L << 24) + (64 << 16) + serial + 1));
    return ethernet
        ? List.of(
            new GidEntry(0, linkLocal, 1),
            new GidEntry(1, linkLocal, 2),
            new GidEntry(2, ipv4, 1),
            new GidEntry(3, ipv4, 2))
        : List.of(new GidEntry(0, linkLocal, 1));
  }

  boolean isAt(Route route) {
    return ethernet
        ? gids().stream().anyMatch(entry -> entry.gid().equals(route.gid()))
        : route.lid() == lid();
  }

  /** Keeps a write on its way over PCIe, where a completion in host memory can overtake it. */
  void holdWriteToGpu(Runnable write) {
    writesToGpus.add(write);
  }

  void finishWritesToGpus() {
    while (!writesToGpus.isEmpty()) {
      writesToGpus.removeFirst().run();
    }
  }

  private int lid() {
    return serial % UNICAST_LIDS + 1;
  }
}
