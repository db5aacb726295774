package dev.muster.cli.bench;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.cli.job.JobFailures;
import dev.muster.cli.job.RealBackends;
import dev.muster.cli.job.Wire;
import dev.muster.harness.worker.Parent;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** A new JVM that runs some ranks of the benchmark, each on a thread, with one backend. */
public final class BenchWorker {
  /**
   * What a worker is to do.
   *
   * @param meeting the file of the {@link PthreadMeeting}
   * @param residentBytes present if the last rank is to be killed, with this much memory in use
   */
  record Order(BenchPlan plan, List<Integer> ranks, String meeting, Optional<Long> residentBytes) {}

  /**
   * The end of a stage, or with a figure, a step within one.
   *
   * @param nanoTime when it ended, by the clock that all processes of a host share
   */
  record Reply(Optional<Figure> figure, Optional<Failure> failure, long nanoTime) {
    static String of(Optional<Figure> figure) {
      return Wire.write(new Reply(figure, Optional.empty(), System.nanoTime()));
    }
  }

  private BenchWorker() {}

  /** Carries out one {@link Order}. */
  public static void main(String[] args) throws InterruptedException, IOException {
    Parent parent = Parent.connect();
    Order order = Wire.read(parent.receive(), Order.class);
    Meeting meeting = new PthreadMeeting(Path.of(order.meeting()));
    parent.send(Reply.of(Optional.empty()));
    try {
      Backend backend = RealBackends.open(order.plan().job().backend());
      measure(order, backend, meeting, figure -> parent.send(Reply.of(Optional.of(figure))));
      parent.send(Reply.of(Optional.empty()));
      if (order.residentBytes().isPresent()) {
        awaitDeath(order, backend, meeting, parent);
      }
    } catch (RuntimeException | ExecutionException thrown) {
      long now = System.nanoTime();
      Failure failure = JobFailures.of(thrown, "benchmarking");
      parent.send(Wire.write(new Reply(Optional.empty(), Optional.of(failure), now)));
    }
    parent.receive();
  }

  private static void measure(
      Order order, Backend backend, Meeting meeting, Consumer<Figure> figures)
      throws InterruptedException, ExecutionException {
    ExecutorCompletionService<Integer> threads =
        new ExecutorCompletionService<>(Executors.newCachedThreadPool());
    for (int rank : order.ranks()) {
      threads.submit(
          () -> {
            new RankBench(order.plan(), rank, backend, meeting)
                .measure(CallTimer::time, rank == 0 ? figures : _ -> {});
            return rank;
          });
    }
    // In the order in which they end, since the others wait for ever for one that failed.
    for (int left = order.ranks().size(); left > 0; left--) {
      threads.take().get();
    }
  }

  /** Joins, and waits in a barrier that the last rank never reaches. */
  private static void awaitDeath(Order order, Backend backend, Meeting meeting, Parent parent)
      throws InterruptedException {
    int rank = order.ranks().getFirst();
    boolean victim = rank == order.plan().ranks() - 1;
    if (victim) {
      Arena.global().allocate(order.residentBytes().orElseThrow()).fill((byte) 1);
    }
    Communicator communicator = new RankBench(order.plan(), rank, backend, meeting).join();
    parent.send(Reply.of(Optional.empty()));
    if (!victim) {
      communicator.barrier();
    }
  }
}
