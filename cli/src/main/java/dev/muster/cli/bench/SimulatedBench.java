package dev.muster.cli.bench;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.Simulations;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Tasks;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Runs the benchmark on the simulator. Its times are what simulating takes, by the real clock. */
final class SimulatedBench {
  private static final long GLANCE_NANOS = 200_000;

  private final Plan plan;
  private final Consumer<Figure> figures;
  private final MemorySegment notice =
      MemorySegment.ofArray(new long[Meeting.NOTICE_BYTES / Long.BYTES]);
  private final AtomicLong arrivals = new AtomicLong();
  private volatile boolean broken;

  SimulatedBench(Plan plan, Consumer<Figure> figures) {
    this.figures = figures;
    this.plan = plan;
  }

  void measure(JobFlags flags) {
    Run run =
        Simulations.of(flags, plan.job(), this::runRank)
            .run(new Trial(flags.seed(), List.of(), Detail.LEDGER));
    Optional<Failure> failure =
        run.outcomes().stream().map(Outcome::failure).flatMap(Optional::stream).findFirst();
    if (failure.isPresent()) {
      throw new MusterException(failure.get(), null);
    } else if (!run.succeeded() || !run.breaches().isEmpty()) {
      throw new MusterException(
          Result.INTERNAL_ERROR, "benchmarking", run.toString(), "Try `muster run` on this job.");
    }
  }

  private void runRank(Rank rank) throws InterruptedException {
    try {
      Meeting meeting = new Polling(rank.platform().tasks());
      new RankBench(plan, rank.index(), rank.backend(), meeting)
          .measure(Calls::time, rank.index() == 0 ? figures : _ -> {});
    } catch (RuntimeException e) {
      broken = true;
      throw e;
    }
  }

  /** Simulated processes share no lock, but they do share this heap. */
  private final class Polling implements Meeting {
    private final Tasks tasks;

    Polling(Tasks tasks) {
      this.tasks = tasks;
    }

    @Override
    public void meet() {
      long full = (arrivals.getAndIncrement() / plan.ranks() + 1) * plan.ranks();
      try {
        while (arrivals.get() < full && !broken) {
          tasks.sleep(GLANCE_NANOS);
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      if (arrivals.get() < full) {
        throw new IllegalStateException("another rank has failed");
      }
    }

    @Override
    public MemorySegment notice() {
      return notice;
    }
  }
}
