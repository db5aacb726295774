package dev.muster.cli.bench;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.Simulations;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Tasks;
import dev.muster.sim.GpuTraffic;
import dev.muster.sim.Simulation;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs the benchmark on the simulator. Its times are {@linkplain BenchPlan#isModelled modelled}, or
 * else what simulating takes by the real clock.
 */
final class SimulatedBench {
  private static final long GLANCE_NANOS = 200_000;

  private final BenchPlan plan;
  private final Consumer<Figure> figures;
  private final MemorySegment notice =
      MemorySegment.ofArray(new long[Meeting.NOTICE_BYTES / Long.BYTES]);
  private final AtomicLong arrivals = new AtomicLong();
  private volatile boolean broken;
  private volatile @Nullable Simulation simulation;
  private volatile @Nullable LinkTraffic traffic;

  SimulatedBench(BenchPlan plan, Consumer<Figure> figures) {
    this.figures = figures;
    this.plan = plan;
  }

  /** Measures, and gives the traffic of the last workload if it is modelled. */
  Optional<LinkTraffic> measure(JobFlags flags) {
    Scenario scenario = Simulations.of(flags, plan.job(), this::runRank);
    Run run =
        (plan.isModelled() ? scenario.modelLinks(made -> simulation = made) : scenario)
            .run(new Trial(flags.seed(), List.of(), Detail.VIOLATIONS));
    Optional<Failure> failure =
        run.outcomes().stream().map(Outcome::failure).flatMap(Optional::stream).findFirst();
    if (failure.isPresent()) {
      throw new MusterException(failure.get(), null);
    } else if (!run.succeeded() || !run.breaches().isEmpty()) {
      throw new MusterException(
          Result.INTERNAL_ERROR, "benchmarking", run.toString(), "Try `muster run` on this job.");
    }
    return Optional.ofNullable(traffic);
  }

  private void runRank(Rank rank) throws InterruptedException {
    try {
      Meeting meeting = new Polling(rank.platform().tasks());
      new RankBench(plan, rank.index(), rank.backend(), meeting, rank.options())
          .measure(
              plan.isModelled() ? this::model : CallTimer::time,
              rank.index() == 0 ? figures : _ -> {});
    } catch (RuntimeException e) {
      broken = true;
      throw e;
    }
  }

  /**
   * The microseconds that the busiest link or memory needs for one call. The simulator's own clock
   * would not do, since it runs the blocks of all GPUs one after another.
   */
  private double model(CallTimer calls, Workload workload) {
    calls.batch(workload, 1);
    calls.operands().prepare(workload, calls.communicator().rank());
    calls.meeting().meet();
    List<GpuTraffic> before = counts();
    calls.meeting().meet();
    calls.batch(workload, 1);
    List<GpuTraffic> after = counts();
    calls.meeting().meet();
    List<GpuTraffic> moved =
        IntStream.range(0, after.size()).mapToObj(i -> after.get(i).since(before.get(i))).toList();
    if (calls.communicator().rank() == 0) {
      traffic = LinkTraffic.of(workload, plan.job(), simulation().machine(), moved);
    }
    return moved.stream().flatMap(host -> host.busyNanos().values().stream()).reduce(0.0, Math::max)
        / 1e3;
  }

  private List<GpuTraffic> counts() {
    return IntStream.range(0, plan.job().nodes()).mapToObj(simulation()::traffic).toList();
  }

  private Simulation simulation() {
    return Objects.requireNonNull(simulation);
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
