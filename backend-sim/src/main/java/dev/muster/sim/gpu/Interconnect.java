package dev.muster.sim.gpu;

import dev.muster.sim.GpuTraffic;
import dev.muster.sim.machine.LinkModel;
import dev.muster.sim.machine.LinkType;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.sched.Scheduler;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The links of one host, which count the bytes that they carry and say when those arrive. Each link
 * serves transfers in turn, and a transfer ends when the last link on its way has served it.
 */
final class Interconnect {
  private static final int HOST = GpuTraffic.HOST;
  private static final double HOST_LATENCY_NANOS = 2000;

  /** One end of a transfer, and the GPU whose memory it is in, or null for the host's. */
  record End(@Nullable SimDevice home, Pages pages, long offset) {}

  private enum Kind {
    MEMORY,
    PCIE,
    NVLINKS_OUT,
    NVLINKS_IN,
    PAIR,
    SOCKETS
  }

  /** What serves one transfer at a time, in one direction. */
  private record Link(Kind kind, int from, int to) {}

  private final Machine machine;
  private final LinkModel model;
  private final Scheduler scheduler;
  private final Map<GpuTraffic.Route, Long> counts = new LinkedHashMap<>();
  private final Map<Link, Double> freeAt = new HashMap<>();
  private final Map<Link, Double> busyNanos = new LinkedHashMap<>();

  /** For host memory, the GPU that last wrote the bytes from each offset to the next. */
  private final Map<Pages, NavigableMap<Long, Integer>> writers = new WeakHashMap<>();

  Interconnect(Machine machine, Scheduler scheduler) {
    this.machine = machine;
    this.model = new LinkModel(machine);
    this.scheduler = scheduler;
  }

  GpuTraffic traffic() {
    Map<String, Double> busy = new LinkedHashMap<>();
    busyNanos.forEach((link, nanos) -> busy.put(link.toString(), nanos));
    return new GpuTraffic(counts, busy);
  }

  /** Takes bytes to a GPU's multiprocessors, or to the host, and returns when they arrive. */
  long read(End source, @Nullable SimDevice reader, long bytes) {
    if (source.home == null && reader != null) {
      countFromWriters(source, reader.index, bytes);
    }
    return arrival(Math.max(access(source.home, bytes), cross(source.home, reader, bytes)));
  }

  /** Brings bytes from a GPU's multiprocessors, or from the host, and returns when they arrive. */
  long write(@Nullable SimDevice writer, End target, long bytes) {
    noteWriter(target, writer, bytes);
    return arrival(Math.max(access(target.home, bytes), cross(writer, target.home, bytes)));
  }

  /** A copy by the driver goes from memory to memory, whichever GPU's stream it is on. */
  long copy(End source, End target, long bytes) {
    long read = read(source, target.home, bytes);
    noteWriter(target, source.home, bytes);
    return Math.max(read, arrival(access(target.home, bytes)));
  }

  private double access(@Nullable SimDevice home, long bytes) {
    if (home == null) {
      return 0;
    }
    double speed = model.memory(home.index) / (home.isThrottled(scheduler.now()) ? 2 : 1);
    return use(Kind.MEMORY, home.index, home.index, bytes / speed);
  }

  private double cross(@Nullable SimDevice source, @Nullable SimDevice target, long bytes) {
    int from = source == null ? HOST : source.index;
    int to = target == null ? HOST : target.index;
    if (from == to) {
      return 0;
    } else if (from == HOST || to == HOST) {
      count(from, to, LinkType.PCIE, bytes);
      return HOST_LATENCY_NANOS
          + use(Kind.PCIE, from, to, bytes / model.hostLink(Math.max(from, to)));
    }
    LinkType type = model.type(from, to);
    count(from, to, type, bytes);
    if (type == LinkType.HOST_MEMORY) {
      count(from, HOST, LinkType.PCIE, bytes);
      count(HOST, to, LinkType.PCIE, bytes);
    }
    return 1e3 * model.latency(from, to) + crossPair(from, to, type, bytes);
  }

  /** The links that a pair shares with others are at least as fast as the pair is said to be. */
  private double crossPair(int from, int to, LinkType type, long bytes) {
    double alone = bytes / model.between(from, to);
    double end = use(Kind.PAIR, from, to, alone);
    if (type == LinkType.NVLINK) {
      end =
          Math.max(
              end, use(Kind.NVLINKS_OUT, from, from, Math.min(alone, bytes / model.nvLinks(from))));
      return Math.max(
          end, use(Kind.NVLINKS_IN, to, to, Math.min(alone, bytes / model.nvLinks(to))));
    }
    end = Math.max(end, use(Kind.PCIE, from, HOST, Math.min(alone, bytes / model.hostLink(from))));
    end = Math.max(end, use(Kind.PCIE, HOST, to, Math.min(alone, bytes / model.hostLink(to))));
    if (type == LinkType.ACROSS_SOCKETS) {
      double shared = Math.min(alone, bytes / LinkModel.ACROSS_SOCKETS);
      end = Math.max(end, use(Kind.SOCKETS, numaNode(from), numaNode(to), shared));
    }
    return end;
  }

  /** Occupies a link from when it is free, and returns when it is free again. */
  private double use(Kind kind, int from, int to, double nanos) {
    Link link = new Link(kind, from, to);
    double end = Math.max((double) scheduler.now(), freeAt.getOrDefault(link, 0.0)) + nanos;
    freeAt.put(link, end);
    busyNanos.merge(link, nanos, Double::sum);
    return end;
  }

  private int numaNode(int gpu) {
    return machine.gpus().get(gpu).numaNode();
  }

  private static long arrival(double nanos) {
    return (long) Math.ceil(nanos);
  }

  private void count(int from, int to, LinkType type, long bytes) {
    counts.merge(new GpuTraffic.Route(from, to, type), bytes, Long::sum);
  }

  private void noteWriter(End target, @Nullable SimDevice writer, long bytes) {
    if (target.home == null) {
      NavigableMap<Long, Integer> ranges =
          writers.computeIfAbsent(target.pages, _ -> new TreeMap<>(Map.of(0L, HOST)));
      long end = target.offset + bytes;
      ranges.put(end, writerAt(ranges, end));
      ranges.subMap(target.offset, end).clear();
      int gpu = writer == null ? HOST : writer.index;
      if (target.offset == 0 || writerAt(ranges, target.offset) != gpu) {
        ranges.put(target.offset, gpu);
      }
    }
  }

  private void countFromWriters(End source, int reader, long bytes) {
    NavigableMap<Long, Integer> ranges = writers.get(source.pages);
    long end = source.offset + bytes;
    for (long at = source.offset; ranges != null && at < end; ) {
      Long next = ranges.higherKey(at);
      long stop = next == null ? end : Math.min(next, end);
      int writer = writerAt(ranges, at);
      if (writer != HOST && writer != reader) {
        count(writer, reader, LinkType.HOST_MEMORY, stop - at);
      }
      at = stop;
    }
  }

  private static int writerAt(NavigableMap<Long, Integer> ranges, long offset) {
    Map.Entry<Long, Integer> range = ranges.floorEntry(offset);
    return range == null ? HOST : range.getValue();
  }
}
