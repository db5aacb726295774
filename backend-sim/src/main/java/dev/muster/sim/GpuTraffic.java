package dev.muster.sim;

import dev.muster.Internal;
import dev.muster.sim.machine.LinkType;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The bytes that have moved between the GPUs of one host, and between them and its memory. They are
 * counted from where they were to where they went, whichever GPU issued the access. Signals and
 * other single words are not counted. GPUs are given as places in {@link
 * dev.muster.sim.machine.Machine#gpus}.
 *
 * @param bytes the count for each route that has carried any
 * @param busyNanos the modelled time for which each link, and each GPU's memory, has been in use.
 *     The keys only tell them apart
 */
public record GpuTraffic(Map<GpuTraffic.Route, Long> bytes, Map<String, Double> busyNanos) {
  /** In a route, the host's memory. */
  public static final int HOST = -1;

  /**
   * A way from one place to another. Routes to and from {@link #HOST} have the type {@link
   * LinkType#PCIE}.
   */
  public record Route(int from, int to, LinkType type) {
    /** It may gain components. */
    @Internal
    public Route {}
  }

  /** Copies the maps. */
  @Internal
  public GpuTraffic {
    bytes = Collections.unmodifiableMap(new LinkedHashMap<>(bytes));
    busyNanos = Collections.unmodifiableMap(new LinkedHashMap<>(busyNanos));
  }

  /**
   * The bytes from one GPU to another by any link, or to or from {@link #HOST}. Bytes that go from
   * GPU to GPU through host memory count for that pair, and for each GPU and the host as well.
   */
  public long between(int from, int to) {
    long sum = 0;
    for (LinkType type : LinkType.values()) {
      sum += between(from, to, type);
    }
    return sum;
  }

  /** The bytes from one GPU to another over one type of link. */
  public long between(int from, int to, LinkType type) {
    return bytes.getOrDefault(new Route(from, to, type), 0L);
  }

  /** What has moved since an earlier count of the same host. */
  public GpuTraffic since(GpuTraffic earlier) {
    Map<Route, Long> more = new LinkedHashMap<>(bytes);
    more.replaceAll((route, count) -> count - earlier.bytes.getOrDefault(route, 0L));
    more.values().removeIf(count -> count == 0);
    Map<String, Double> longer = new LinkedHashMap<>(busyNanos);
    longer.replaceAll((link, nanos) -> nanos - earlier.busyNanos.getOrDefault(link, 0.0));
    return new GpuTraffic(more, longer);
  }
}
