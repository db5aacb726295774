package dev.muster.cli.bench;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Registration;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.platform.PlatformException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ToDoubleBiFunction;

/** One rank's part in the benchmark. All ranks take the same steps, and rank 0's clock counts. */
final class RankBench {
  private static final Workload FIRST = new Workload(Op.ALL_REDUCE, ElementType.FLOAT32, 128);
  private static final int ROUNDS = 20;
  private static final Duration LONGEST_ROUNDS = Duration.ofSeconds(5);
  private static final Duration RELEASE_TIME = Duration.ofSeconds(30);

  private final BenchPlan plan;
  private final int rank;
  private final Backend backend;
  private final Meeting meeting;
  private final Options options;

  private record Round(double upMillis, double closeMillis, double deviceMiB) {}

  RankBench(BenchPlan plan, int rank, Backend backend, Meeting meeting) {
    this(plan, rank, backend, meeting, plan.job().options(rank));
  }

  RankBench(BenchPlan plan, int rank, Backend backend, Meeting meeting, Options options) {
    this.plan = plan;
    this.rank = rank;
    this.backend = backend;
    this.meeting = meeting;
    this.options = options;
  }

  /** Carries out the plan, with a timer that gives the microseconds of one call. */
  void measure(ToDoubleBiFunction<CallTimer, Workload> timer, Consumer<Figure> figures)
      throws InterruptedException {
    long bytes = Math.max(FIRST.bytes(), plan.largestBytes());
    try (UserState user = prepare(bytes)) {
      Operands own = new Operands(user, user.input(), user.output(), bytes);
      if (plan.overview()) {
        timeRounds(user, own, figures);
      }
      try (Communicator communicator = join()) {
        for (MemoryKind memory : plan.memories()) {
          Consumer<Operands> timeAll =
              operands -> {
                CallTimer calls =
                    new CallTimer(plan, communicator, operands, user.stream(), meeting);
                calls.warmUp();
                for (Workload workload : plan.workloads()) {
                  double micros = calls.checked(workload, timer);
                  figures.accept(plan.figure(workload, memory, micros));
                }
              };
          switch (memory) {
            case ORDINARY -> timeAll.accept(own);
            case REGISTERED -> {
              try (Registration _ = communicator.register(own.input(), bytes);
                  Registration _ = communicator.register(own.output(), bytes)) {
                timeAll.accept(own);
              }
            }
            case BUFFER -> {
              try (Buffer input = communicator.allocate(bytes);
                  Buffer output = communicator.allocate(bytes)) {
                timeAll.accept(new Operands(user, input.address(), output.address(), bytes));
              }
            }
          }
        }
      }
      awaitReleased();
    }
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

  private void timeRounds(UserState user, Operands operands, Consumer<Figure> figures)
      throws InterruptedException {
    figures.accept(figure("firstBringUp", round(user, operands).upMillis(), "ms"));
    List<Round> later = new ArrayList<>();
    long start = System.nanoTime();
    do {
      later.add(round(user, operands));
    } while (later.size() < ROUNDS && meeting.timeSince(start, rank) < LONGEST_ROUNDS.toNanos());
    figures.accept(figure("bringUp", CallTimer.median(later.stream().map(Round::upMillis)), "ms"));
    figures.accept(figure("close", CallTimer.median(later.stream().map(Round::closeMillis)), "ms"));
    figures.accept(
        figure("deviceMemory", CallTimer.median(later.stream().map(Round::deviceMiB)), "MiB"));
  }

  /** Bring-up runs from the making of the id to the end of a first all-reduce. */
  private Round round(UserState user, Operands operands) throws InterruptedException {
    operands.prepare(FIRST, rank);
    long freeBefore = freeDeviceBytes(user);
    long start = System.nanoTime();
    long up;
    long used;
    try (Communicator communicator = join()) {
      new CallTimer(plan, communicator, operands, user.stream(), meeting).batch(FIRST, 1);
      up = System.nanoTime() - start;
      operands.verify(FIRST, rank, plan.ranks());
      used = freeBefore - freeDeviceBytes(user);
      start = System.nanoTime();
    }
    awaitReleased();
    return new Round(up / 1e6, (System.nanoTime() - start) / 1e6, used / (double) (1 << 20));
  }

  private void awaitReleased() throws InterruptedException {
    if (!backend.awaitReleased(RELEASE_TIME)) {
      throw new MusterException(
          Result.TIMEOUT,
          Failure.CLOSING,
          "memory was not released",
          "Look for a stopped process.");
    }
    meeting.meet();
  }

  private long freeDeviceBytes(UserState user) {
    meeting.meet();
    long free = user.freeDeviceBytes();
    meeting.meet();
    return free;
  }

  private Figure figure(String name, double value, String unit) {
    return new Figure(name, plan.ranks(), 0, value, unit);
  }
}
