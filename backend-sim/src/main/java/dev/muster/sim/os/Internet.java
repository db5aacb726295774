package dev.muster.sim.os;

import dev.muster.platform.Endpoint;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.sched.Scheduler;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** The hosts' names and addresses, and the state of the paths between them. */
public final class Internet {
  private static final int HOST_BITS = 17;

  private final Machine machine;
  private final Scheduler scheduler;
  private final List<String> namespaces;
  private final Map<Integer, IpStack> stacks = new HashMap<>();
  private final Map<Integer, Traffic> traffic = new HashMap<>();
  private final Map<String, Integer> hostsByName = new HashMap<>();
  private final Map<Integer, Long> resolvableFrom = new HashMap<>();
  private final List<BiPredicate<Integer, Integer>> cuts = new ArrayList<>();
  private final BitSet lost = new BitSet();
  private final List<PacketQueue> stalled = new ArrayList<>();
  private long delayNanos = 50_000;

  public Internet(Machine machine, Scheduler scheduler) {
    this.machine = machine;
    this.scheduler = scheduler;
    this.namespaces =
        Stream.concat(
                Stream.of(Container.HOST),
                machine.containers().stream().map(Container::networkNamespace))
            .distinct()
            .toList();
  }

  public void checkHost(int host) {
    int count = machine.hosts().size();
    if (host < 0 || host >= count) {
      throw new IllegalArgumentException("there is no host " + host + "; the machine has " + count);
    }
  }

  /** A host's IPv4 and IPv6 address. */
  public List<String> addresses(int host) {
    checkHost(host);
    return List.of(IpAddresses.ipv4(host + 1), IpAddresses.ipv6(host + 1));
  }

  public void delay(long nanos) {
    delayNanos = nanos;
  }

  public void resolveFrom(int host, long nanos) {
    checkHost(host);
    resolvableFrom.put(host, nanos);
  }

  public void partition(Set<Integer> hosts) {
    hosts.forEach(this::checkHost);
    Set<Integer> side = Set.copyOf(hosts);
    cuts.add((from, to) -> side.contains(from) != side.contains(to));
  }

  public void cut(int host, int other) {
    checkHost(host);
    checkHost(other);
    cuts.add((from, to) -> (from == host && to == other) || (from == other && to == host));
  }

  public void repair() {
    cuts.clear();
    List<PacketQueue> waiting = List.copyOf(stalled);
    stalled.clear();
    waiting.forEach(PacketQueue::deliver);
  }

  public void lose(int host) {
    lost.set(host);
  }

  public int reset(int host, int other) {
    checkHost(other);
    int count = 0;
    for (TcpSocket end : traffic(host).connections()) {
      count += end.resetIfJoinedTo(other) ? 1 : 0;
    }
    return count;
  }

  public Traffic traffic(int host) {
    checkHost(host);
    return traffic.computeIfAbsent(host, _ -> new Traffic());
  }

  public List<Endpoint.Inet> listeners(int host) {
    return namespaces.stream().flatMap(each -> stack(host, each).listeners()).toList();
  }

  Scheduler scheduler() {
    return scheduler;
  }

  IpStack stack(int host, String namespace) {
    int number = (namespaces.indexOf(namespace) << HOST_BITS) + host + 1;
    return stacks.computeIfAbsent(number, _ -> new IpStack(this, host, number));
  }

  /** The stack whose {@code eth0} has this address. */
  Optional<IpStack> route(String ip) {
    int number = IpAddresses.number(ip) - 1;
    int host = number & ((1 << HOST_BITS) - 1);
    int namespace = number >> HOST_BITS;
    return number >= 0 && host < machine.hosts().size() && namespace < namespaces.size()
        ? Optional.of(stack(host, namespaces.get(namespace)))
        : Optional.empty();
  }

  /** The addresses of a host, or of a container on the host that asks. */
  List<String> resolve(String name, int asker) {
    if (hostsByName.isEmpty()) {
      for (int host = 0; host < machine.hosts().size(); host++) {
        hostsByName.putIfAbsent(machine.hosts().get(host).name(), host);
      }
    }
    Integer host = hostsByName.get(name);
    if (host != null) {
      return scheduler.now() < resolvableFrom.getOrDefault(host, 0L) ? List.of() : addresses(host);
    }
    return machine.containers().stream()
        .filter(container -> container.hostname().equals(Optional.of(name)))
        .findFirst()
        .map(container -> stack(asker, container.networkNamespace()).addresses())
        .orElse(List.of());
  }

  public long delayNanos(int from, int to) {
    return from == to ? 0 : delayNanos;
  }

  public boolean isCut(int from, int to) {
    if (from == to) {
      return false;
    }
    for (BiPredicate<Integer, Integer> cut : cuts) {
      if (cut.test(from, to)) {
        return true;
      }
    }
    return lost.get(from) || lost.get(to);
  }

  void stall(PacketQueue wire) {
    stalled.add(wire);
  }
}
