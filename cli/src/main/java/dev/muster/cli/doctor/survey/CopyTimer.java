package dev.muster.cli.doctor.survey;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.LinkModel;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.Consumer;

/** Times the driver's copies, one link at a time, so that each has the machine to itself. */
final class CopyTimer implements AutoCloseable {
  /** Twice the largest L2 cache, so that a copy within a GPU goes to its memory. */
  private static final long MEMORY_BYTES = 256L << 20;

  private static final long LINK_BYTES = 32L << 20;

  /** Long enough that the calls around a batch of copies cost under one percent. */
  private static final long BATCH_NANOS = 2_000_000;

  private static final int MOST_COPIES = 1024;
  private static final int SMALL_COPIES = 32;
  private static final int TRIES = 3;

  /** A GPU's stream, and the start of its two ranges of {@link #MEMORY_BYTES}. */
  private record Operands(long stream, long address) {}

  private final Platform platform;
  private final DeviceMemory memory;
  private final Contexts contexts;
  private final Map<Integer, Operands> held = new TreeMap<>();

  CopyTimer(Platform platform, Contexts contexts) {
    this.platform = platform;
    this.memory = platform.deviceMemory();
    this.contexts = contexts;
  }

  /** What lags behind the others is timed again, since a passing load must not fail a node. */
  Measurements measure(List<Integer> gpus, NvmlSurvey nvml, Consumer<String> steps) {
    Measurements first = measure(gpus, nvml, steps, (_, _) -> true);
    List<Integer> working = gpus.stream().filter(gpu -> !first.errors().containsKey(gpu)).toList();
    return first.bestOf(measure(working, nvml, steps, first::lags));
  }

  private Measurements measure(
      List<Integer> gpus,
      NvmlSurvey nvml,
      Consumer<String> steps,
      BiPredicate<Integer, Integer> wanted) {
    List<Measurement> figures = new ArrayList<>();
    Map<Integer, PlatformException> errors = new TreeMap<>();
    for (int gpu : gpus.stream().filter(each -> wanted.test(each, each)).toList()) {
      steps.accept("copies on GPU " + gpu);
      Attempt.error(
              () -> {
                figures.add(new Measurement(Measurement.Kind.MEMORY, gpu, gpu, memorySpeed(gpu)));
                figures.addAll(hostLink(gpu, nvml.nearbyCpus().getOrDefault(gpu, List.of())));
              })
          .ifPresent(error -> errors.put(gpu, error));
    }
    List<Integer> paired =
        gpus.stream()
            .filter(gpu -> !errors.containsKey(gpu))
            .limit(LinkModel.MOST_PAIRED_GPUS)
            .toList();
    for (int a : paired) {
      for (int b : paired.subList(paired.indexOf(a) + 1, paired.size())) {
        if (wanted.test(a, b) || wanted.test(b, a)) {
          steps.accept("copies between GPUs " + a + " and " + b);
          Attempt.error(() -> figures.addAll(pair(a, b))).ifPresent(e -> errors.putIfAbsent(a, e));
        }
      }
    }
    return new Measurements(figures, errors);
  }

  double memorySpeed(int gpu) {
    long address = operands(gpu).address();
    return 2 * speed(gpu, address + MEMORY_BYTES, address, MEMORY_BYTES);
  }

  private List<Measurement> hostLink(int gpu, List<Integer> nearbyCpus) {
    long device = operands(gpu).address();
    long host = contexts.in(gpu, () -> allocateNear(nearbyCpus));
    try {
      return List.of(
          new Measurement(Measurement.Kind.TO_HOST, gpu, gpu, speed(gpu, host, device, LINK_BYTES)),
          new Measurement(
              Measurement.Kind.FROM_HOST, gpu, gpu, speed(gpu, device, host, LINK_BYTES)));
    } finally {
      contexts.run(gpu, () -> memory.freeHost(host));
    }
  }

  /** Memory on the other socket would make half of the GPUs look slow. */
  private long allocateNear(List<Integer> cpus) {
    BitSet before = platform.self().affinity();
    BitSet near = new BitSet();
    cpus.forEach(near::set);
    boolean bound =
        !near.isEmpty() && Attempt.error(() -> platform.self().setAffinity(near)).isEmpty();
    try {
      return memory.allocateHost(LINK_BYTES);
    } finally {
      if (bound) {
        platform.self().setAffinity(before);
      }
    }
  }

  /** Where peer access cannot be enabled, the driver copies through the host. */
  private List<Measurement> pair(int a, int b) {
    Driver driver = platform.driver();
    List<Runnable> undo = new ArrayList<>();
    try {
      for (List<Integer> way : List.of(List.of(a, b), List.of(b, a))) {
        long peer = contexts.of(way.getLast());
        if (Attempt.error(() -> contexts.run(way.getFirst(), () -> driver.enablePeerAccess(peer)))
            .isEmpty()) {
          undo.add(() -> contexts.run(way.getFirst(), () -> driver.disablePeerAccess(peer)));
        }
      }
      List<Measurement> figures = new ArrayList<>(oneWay(a, b));
      figures.addAll(oneWay(b, a));
      return figures;
    } finally {
      undo.forEach(Runnable::run);
    }
  }

  private List<Measurement> oneWay(int gpu, int peer) {
    long from = operands(gpu).address();
    long to = operands(peer).address();
    double micros = fastest(gpu, to, from, Long.BYTES, SMALL_COPIES) / 1e3 / SMALL_COPIES;
    return List.of(
        new Measurement(Measurement.Kind.BANDWIDTH, gpu, peer, speed(gpu, to, from, LINK_BYTES)),
        new Measurement(Measurement.Kind.LATENCY, gpu, peer, micros));
  }

  /** In GB/s, which is also bytes a nanosecond. */
  private double speed(int gpu, long to, long from, long bytes) {
    int copies = Math.clamp(BATCH_NANOS / fastest(gpu, to, from, bytes, 1), 1, MOST_COPIES);
    return (double) copies * bytes / fastest(gpu, to, from, bytes, copies);
  }

  /** The nanoseconds of the fastest of a few batches: disturbances only ever add time. */
  private long fastest(int gpu, long to, long from, long bytes, int copies) {
    long stream = operands(gpu).stream();
    return contexts.in(
        gpu,
        () -> {
          long best = Long.MAX_VALUE;
          for (int batch = 0; batch < TRIES; batch++) {
            long start = platform.tasks().nanoTime();
            for (int copy = 0; copy < copies; copy++) {
              memory.copyAsync(to, from, bytes, stream);
            }
            platform.streams().synchronize(stream);
            best = Math.min(best, platform.tasks().nanoTime() - start);
          }
          return Math.max(1, best);
        });
  }

  private Operands operands(int gpu) {
    return held.computeIfAbsent(gpu, _ -> contexts.in(gpu, this::allocate));
  }

  private Operands allocate() {
    long stream = platform.streams().create(false);
    try {
      return new Operands(stream, memory.allocate(2 * MEMORY_BYTES));
    } catch (PlatformException e) {
      platform.streams().destroy(stream);
      throw e;
    }
  }

  @Override
  public void close() {
    held.forEach(
        (gpu, operands) -> {
          Attempt.error(() -> contexts.run(gpu, () -> memory.free(operands.address())));
          Attempt.error(
              () -> contexts.run(gpu, () -> platform.streams().destroy(operands.stream())));
        });
  }
}
