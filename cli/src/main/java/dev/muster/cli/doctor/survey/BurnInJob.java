package dev.muster.cli.doctor.survey;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;

/**
 * Runs checked collectives for a time. A round sends a pattern to the peers and back many times by
 * all-to-all, so a bit that flips on any trip is still wrong at the end, and then all-reduces it. A
 * block only ever visits its owner and one peer, which points to the GPU at fault.
 */
final class BurnInJob {
  private static final int INTERVALS = 8;
  private static final int CHUNK_INTS = 1 << 16;

  private final Platform platform;
  private final BurnIn.Plan plan;
  private final List<Integer> devices;
  private final int blockInts;
  private final Runnable progress;
  private final Set<List<Integer>> damagedPaths = new HashSet<>();
  private long bytes;
  private long wrongBits;
  private int round;

  /** One rank's round: its time, and the wrong bits in each of its blocks and in its sum. */
  private record Result(long nanos, List<Long> wrongInBlocks, long wrongInSum) {}

  BurnInJob(Platform platform, BurnIn.Plan plan, List<Integer> devices, Runnable progress) {
    this.platform = platform;
    this.plan = plan;
    this.devices = devices;
    this.blockInts = plan.bufferBytes() / Integer.BYTES / devices.size();
    this.progress = progress;
  }

  BurnIn run(Backend backend, Options options, CopyTimer timer) {
    List<BurnIn.Interval> intervals = new ArrayList<>();
    Optional<Failure> failure = Optional.empty();
    long start = platform.tasks().nanoTime();
    try {
      for (int n = 1; n <= INTERVALS; n++) {
        double speed = workUntil(start + plan.time().toNanos() / INTERVALS * n, backend, options);
        Map<Integer, Double> memory = new TreeMap<>();
        for (int gpu : new TreeSet<>(devices)) {
          Attempt.value(() -> timer.memorySpeed(gpu)).ifPresent(value -> memory.put(gpu, value));
        }
        intervals.add(new BurnIn.Interval(speed, memory));
      }
    } catch (MusterException e) {
      failure = Optional.of(e.failure());
    }
    return new BurnIn(bytes, wrongBits, Suspects.among(damagedPaths), intervals, failure);
  }

  private double workUntil(long deadline, Backend backend, Options options) {
    long bufferBytes = (long) blockInts * devices.size() * Integer.BYTES;
    long roundBytes = (2L * plan.exchanges() + 1) * bufferBytes;
    long fastest = Long.MAX_VALUE;
    try (LocalRanks ranks = backend.initAll(devices, options.cpu(false).peerAccess(true))) {
      List<Buffer> data = ranks.each(comm -> comm.allocate(bufferBytes));
      List<Buffer> spare = ranks.each(comm -> comm.allocate(bufferBytes));
      do {
        progress.run();
        round++;
        List<Result> results =
            ranks.each(comm -> runRound(comm, data.get(comm.rank()), spare.get(comm.rank())));
        tally(results);
        bytes += roundBytes * devices.size();
        fastest = Math.min(fastest, results.stream().mapToLong(Result::nanos).max().orElseThrow());
      } while (!plan.rests() && platform.tasks().nanoTime() < deadline);
    }
    Attempt.sleep(platform, Math.max(0, deadline - platform.tasks().nanoTime()));
    return (double) roundBytes / fastest;
  }

  private Result runRound(Communicator comm, Buffer data, Buffer spare) {
    int ranks = comm.size();
    IntUnaryOperator own = index -> pattern(index) * (2 * comm.rank() + 1);
    int[] chunk = new int[CHUNK_INTS];
    write(data, own, chunk);
    comm.barrier();
    long start = platform.tasks().nanoTime();
    for (int trip = 0; trip < plan.exchanges(); trip++) {
      comm.allToAll(data, spare, blockInts, DataType.INT32, comm.stream());
      comm.allToAll(spare, data, blockInts, DataType.INT32, comm.stream());
    }
    comm.allReduce(
        data, spare, (long) blockInts * ranks, DataType.INT32, ReduceOp.SUM, comm.stream());
    comm.await(comm.stream());
    long nanos = platform.tasks().nanoTime() - start;
    List<Long> wrong = new ArrayList<>();
    long wrongInSum = 0;
    for (int block = 0; block < ranks; block++) {
      wrong.add(wrongBits(data, block, own, chunk));
      // The first n odd numbers add up to n squared.
      wrongInSum += wrongBits(spare, block, index -> pattern(index) * ranks * ranks, chunk);
    }
    return new Result(nanos, wrong, wrongInSum);
  }

  /** It changes with each round, so that every bit of the buffers is tried both ways. */
  private int pattern(int index) {
    int mixed = (index + round * 0x3C6EF372) * 0x9E3779B1;
    return mixed ^ (mixed >>> 15);
  }

  private void write(Buffer buffer, IntUnaryOperator values, int[] chunk) {
    int total = blockInts * devices.size();
    for (int first = 0; first < total; first += chunk.length) {
      int count = Math.min(chunk.length, total - first);
      for (int n = 0; n < count; n++) {
        chunk[n] = values.applyAsInt(first + n);
      }
      buffer.write((long) first * Integer.BYTES, segment(chunk, count));
    }
  }

  private long wrongBits(Buffer buffer, int block, IntUnaryOperator expected, int[] chunk) {
    long wrong = 0;
    int end = (block + 1) * blockInts;
    for (int first = block * blockInts; first < end; first += chunk.length) {
      int count = Math.min(chunk.length, end - first);
      buffer.read((long) first * Integer.BYTES, segment(chunk, count));
      for (int n = 0; n < count; n++) {
        wrong += Integer.bitCount(chunk[n] ^ expected.applyAsInt(first + n));
      }
    }
    return wrong;
  }

  private static MemorySegment segment(int[] chunk, int count) {
    return MemorySegment.ofArray(chunk).asSlice(0, (long) count * Integer.BYTES);
  }

  /**
   * A damaged block corrupts every rank's sum too, so sums count only where all blocks are whole.
   */
  private void tally(List<Result> results) {
    long before = wrongBits;
    for (int rank = 0; rank < results.size(); rank++) {
      for (int peer = 0; peer < results.size(); peer++) {
        note(results.get(rank).wrongInBlocks().get(peer), rank, peer);
      }
    }
    if (wrongBits == before) {
      for (int rank = 0; rank < results.size(); rank++) {
        note(results.get(rank).wrongInSum(), rank, rank);
      }
    }
  }

  private void note(long wrong, int rank, int peer) {
    wrongBits += wrong;
    if (wrong > 0) {
      damagedPaths.add(List.of(devices.get(rank), devices.get(peer)));
    }
  }
}
