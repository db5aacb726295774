package dev.muster.cli.bench;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.cli.bench.BenchWorker.Order;
import dev.muster.cli.bench.BenchWorker.Reply;
import dev.muster.cli.console.Units;
import dev.muster.cli.job.Wire;
import dev.muster.harness.Layout;
import dev.muster.harness.worker.WorkerJvm;
import dev.muster.harness.worker.WorkerPool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** Runs the benchmark in new JVMs: one for all ranks, or one for each. */
final class RealBench {
  private static final Duration LONGEST_STAGE = Duration.ofMinutes(5);
  private static final Duration GLANCE = Duration.ofMillis(50);

  private RealBench() {}

  /** Gives each figure as it comes, and with {@code residentBytes} ends by killing a rank. */
  static void measure(BenchPlan plan, Optional<Long> residentBytes, Consumer<Figure> figures)
      throws IOException, InterruptedException {
    Path file = Files.createTempFile("muster-bench", "");
    try (WorkerPool pool =
        new WorkerPool(
            () -> WorkerJvm.start(BenchWorker.class, plan.job().environment(), List.of()))) {
      new PthreadMeeting(file).prepare(plan.ranks());
      List<WorkerJvm> workers = new ArrayList<>();
      Layout layout = plan.job().layout();
      for (int process = 0; process < layout.processCount(); process++) {
        List<Integer> ranks = layout.ranksIn(process);
        workers.add(pool.get(process));
        workers.getLast().send(Wire.write(new Order(plan, ranks, file.toString(), residentBytes)));
      }
      awaitSuccess(workers, figures);
      Files.delete(file);
      awaitSuccess(workers, figures);
      if (residentBytes.isPresent()) {
        awaitSuccess(workers, figures);
        double millis = timeDeath(workers) / 1e6;
        figures.accept(new Figure("deathNoticed", plan.ranks(), residentBytes.get(), millis, "ms"));
      }
    } finally {
      Files.deleteIfExists(file);
    }
  }

  /** The nanoseconds from SIGKILL to the last survivor's exception. */
  private static long timeDeath(List<WorkerJvm> workers) throws InterruptedException {
    int victim = workers.size() - 1;
    long start = System.nanoTime();
    workers.get(victim).kill();
    long longest = 0;
    for (WorkerJvm survivor : workers.subList(0, victim)) {
      Reply reply = next(survivor, LONGEST_STAGE).orElseThrow(RealBench::stuck);
      Failure failure = reply.failure().orElseThrow();
      if (failure.code() != Result.REMOTE_ERROR || failure.culprit().orElse(-1) != victim) {
        throw new MusterException(failure, null);
      }
      longest = Math.max(longest, reply.nanoTime() - start);
    }
    return longest;
  }

  /** Waits for all workers to end a stage. The first failure of any is thrown. */
  private static void awaitSuccess(List<WorkerJvm> workers, Consumer<Figure> figures)
      throws InterruptedException {
    Deque<WorkerJvm> awaited = new ArrayDeque<>(workers);
    long start = System.nanoTime();
    while (!awaited.isEmpty()) {
      if (System.nanoTime() - start > LONGEST_STAGE.toNanos()) {
        throw stuck();
      }
      WorkerJvm worker = awaited.remove();
      Optional<Reply> reply = next(worker, GLANCE);
      Optional<Failure> failure = reply.flatMap(Reply::failure);
      if (failure.isPresent()) {
        throw new MusterException(failure.get(), null);
      }
      Optional<Figure> figure = reply.flatMap(Reply::figure);
      if (figure.isPresent()) {
        figures.accept(figure.get());
        start = System.nanoTime();
        awaited.addFirst(worker);
      } else if (reply.isEmpty()) {
        awaited.add(worker);
      }
    }
  }

  private static Optional<Reply> next(WorkerJvm worker, Duration time) throws InterruptedException {
    try {
      String text =
          worker
              .receive(time)
              .orElseThrow(
                  () ->
                      new MusterException(
                          Result.SYSTEM_ERROR,
                          "benchmarking",
                          "process " + worker.pid() + " ended",
                          "If memory ran out, lower --bytes or --resident."));
      return Optional.of(Wire.read(text, Reply.class));
    } catch (TimeoutException notYet) {
      return Optional.empty();
    }
  }

  private static MusterException stuck() {
    return new MusterException(
        Result.TIMEOUT,
        "benchmarking",
        "the ranks took more than " + Units.format(LONGEST_STAGE),
        "Lower --bytes or --ranks.");
  }
}
