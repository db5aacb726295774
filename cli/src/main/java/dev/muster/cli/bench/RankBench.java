package dev.muster.cli.bench;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.platform.PlatformException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** One rank's part in the benchmark. All ranks take the same steps, and rank 0's clock counts. */
final class RankBench {
  private static final long FIRST_BYTES = 128;
  private static final long LARGEST_WARM_UP = 1 << 20;
  private static final int BATCHES = 5;
  private static final int MIN_CALLS = 2;
  private static final int WARM_UP_CALLS = 400_000;
  private static final Duration LONGEST_BATCH = Duration.ofMillis(150);
  private static final Duration LONGEST_ROUNDS = Duration.ofSeconds(5);
  private static final Duration RELEASE_TIME = Duration.ofSeconds(30);

  private final Plan plan;
  private final int rank;
  private final Backend backend;
  private final Meeting meeting;
  private final Options options;
  private final List<Figure> figures = new ArrayList<>();

  private record Round(double upMillis, double closeMillis, double deviceMiB) {}

  RankBench(Plan plan, int rank, Backend backend, Meeting meeting) {
    this.plan = plan;
    this.rank = rank;
    this.backend = backend;
    this.meeting = meeting;
    this.options = plan.job().options(rank);
  }

  List<Figure> measure() throws InterruptedException {
    long bytes = Math.max(FIRST_BYTES, Collections.max(plan.sizes()));
    try (UserState user = prepare(bytes)) {
      user.operands().fillInput(rank, bytes);
      timeRounds(user);
      try (Communicator communicator = join();
          Buffer input = communicator.allocate(bytes);
          Buffer output = communicator.allocate(bytes)) {
        Operands own = Operands.of(input, output);
        own.fillInput(rank, bytes);
        timeAllReduces("allReduce", new Calls(communicator, own, user.stream()));
        timeAllReduces("allReduceForeign", new Calls(communicator, user.operands(), user.stream()));
      }
      awaitReleased();
    }
    return figures;
  }

  /** Makes an id and joins it, and returns once all ranks have. */
  Communicator join() {
    if (rank == 0) {
      meeting.notice().copyFrom(MemorySegment.ofArray(backend.newId().bytes()));
    }
    meeting.meet();
    UniqueId id = UniqueId.fromBytes(meeting.notice().toArray(ValueLayout.JAVA_BYTE));
    Communicator communicator = backend.join(id, rank, plan.ranks(), options);
    meeting.meet();
    return communicator;
  }

  private UserState prepare(long bytes) {
    if (!plan.job().onGpus()) {
      return UserState.OnCpu.create(backend.platform().memory(), bytes);
    }
    try {
      return UserState.OnGpu.create(backend.platform(), plan.job().devices().get(rank), bytes);
    } catch (PlatformException e) {
      // A join explains a missing driver or device, with its own code and remedy.
      backend.join(backend.newId(), 0, 1, options).close();
      throw e;
    }
  }

  private void timeRounds(UserState user) throws InterruptedException {
    add("firstBringUp", 0, round(user).upMillis(), "ms");
    List<Round> later = new ArrayList<>();
    long start = System.nanoTime();
    do {
      later.add(round(user));
    } while (later.size() < plan.rounds() && sharedTimeSince(start) < LONGEST_ROUNDS.toNanos());
    add("bringUp", 0, median(later.stream().map(Round::upMillis)), "ms");
    add("close", 0, median(later.stream().map(Round::closeMillis)), "ms");
    add("deviceMemory", 0, median(later.stream().map(Round::deviceMiB)), "MiB");
  }

  /** Bring-up runs from the making of the id to the end of a first all-reduce. */
  private Round round(UserState user) throws InterruptedException {
    user.operands().spoilOutput(FIRST_BYTES);
    long freeBefore = freeDeviceBytes(user);
    long start = System.nanoTime();
    long up;
    long used;
    try (Communicator communicator = join()) {
      new Calls(communicator, user.operands(), user.stream()).batch(FIRST_BYTES, 1);
      up = System.nanoTime() - start;
      user.operands().verifyOutput(plan.ranks(), FIRST_BYTES);
      used = freeBefore - freeDeviceBytes(user);
      start = System.nanoTime();
    }
    awaitReleased();
    return new Round(up / 1e6, (System.nanoTime() - start) / 1e6, used / (double) (1 << 20));
  }

  private void timeAllReduces(String name, Calls calls) {
    long start = System.nanoTime();
    // Each size takes its own path, and the first call on a new one throws compiled code away.
    List<Long> quick =
        Stream.concat(Stream.of(FIRST_BYTES), plan.sizes().stream())
            .filter(bytes -> bytes <= LARGEST_WARM_UP)
            .distinct()
            .toList();
    for (int done = 0;
        done < WARM_UP_CALLS && sharedTimeSince(start) < plan.warmUp().toNanos();
        done += plan.calls()) {
      for (long bytes : quick) {
        boolean slow = bytes > FIRST_BYTES && !plan.job().onGpus();
        calls.batch(bytes, slow ? MIN_CALLS : plan.calls());
      }
    }
    for (long bytes : plan.sizes()) {
      calls.batch(bytes, 1);
      start = System.nanoTime();
      calls.batch(bytes, 1);
      long affordable = LONGEST_BATCH.toNanos() / Math.max(1, sharedTimeSince(start));
      int count = Math.clamp(affordable, MIN_CALLS, plan.calls());
      calls.operands.spoilOutput(bytes);
      meeting.meet();
      calls.batch(bytes, count);
      List<Double> micros = new ArrayList<>();
      for (int batch = 0; batch < BATCHES; batch++) {
        start = System.nanoTime();
        calls.batch(bytes, count);
        micros.add((System.nanoTime() - start) / 1e3 / count);
      }
      calls.operands.verifyOutput(plan.ranks(), bytes);
      meeting.meet();
      add(name, bytes, median(micros.stream()), "us");
    }
  }

  /** Back-to-back all-reduces, which all ranks end together. */
  private final class Calls {
    private final Communicator communicator;
    private final Operands operands;
    private final long stream;

    Calls(Communicator communicator, Operands operands, long stream) {
      this.communicator = communicator;
      this.operands = operands;
      this.stream = stream;
    }

    void batch(long bytes, int calls) {
      long count = bytes / Float.BYTES;
      for (int call = 0; call < calls; call++) {
        communicator.allReduce(
            operands.input(), operands.output(), count, DataType.FLOAT32, ReduceOp.SUM, stream);
      }
      communicator.await(stream);
      meeting.meet();
    }
  }

  private void awaitReleased() throws InterruptedException {
    if (!backend.awaitReleased(RELEASE_TIME)) {
      throw new MusterException(
          Result.TIMEOUT, "closing", "memory was not released", "Look for a stopped process.");
    }
    meeting.meet();
  }

  private long freeDeviceBytes(UserState user) {
    meeting.meet();
    long free = user.freeDeviceBytes();
    meeting.meet();
    return free;
  }

  /** The time by rank 0's clock, so that all ranks decide alike. */
  private long sharedTimeSince(long start) {
    if (rank == 0) {
      meeting.notice().set(ValueLayout.JAVA_LONG, 0, System.nanoTime() - start);
    }
    meeting.meet();
    long nanos = meeting.notice().get(ValueLayout.JAVA_LONG, 0);
    meeting.meet();
    return nanos;
  }

  private void add(String name, long bytes, double value, String unit) {
    figures.add(new Figure(name, plan.ranks(), bytes, Math.round(value * 100) / 100.0, unit));
  }

  private static double median(Stream<Double> values) {
    List<Double> sorted = values.sorted().toList();
    return sorted.get(sorted.size() / 2);
  }
}
