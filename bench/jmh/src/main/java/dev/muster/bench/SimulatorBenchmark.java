package dev.muster.bench;

import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Platform;
import dev.muster.sim.Schedule;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/**
 * What a simulated platform call costs, beside the hand-off between virtual threads that it needs.
 * With one carrier thread no hand-off crosses cores, which is the fastest that a bare one gets.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(value = 1, jvmArgs = "-Djdk.virtualThreadScheduler.parallelism=1")
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
public class SimulatorBenchmark {
  private static final int THREADS = 8;
  private static final int TURNS = 80_000;

  private final Machine machine = Machine.preset("dgx-a100");
  private volatile int turn;
  private long seed;

  /** Threads in a circle, each of which wakes the next and parks. */
  @Benchmark
  @OperationsPerInvocation(TURNS)
  public void bareHandOff() throws InterruptedException {
    Thread[] threads = new Thread[THREADS];
    turn = -1;
    Arrays.setAll(threads, place -> Thread.startVirtualThread(() -> takeTurns(threads, place)));
    turn = 0;
    LockSupport.unpark(threads[0]);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  /** As many processes store words, and at each call the scheduler picks any of them. */
  @Benchmark
  @OperationsPerInvocation(TURNS)
  public long simulatedCall() {
    Simulation simulation =
        Simulation.on(machine).schedule(Schedule.uniform()).seed(seed++).build();
    for (int i = 0; i < THREADS; i++) {
      SimulatedProcess process = simulation.newProcess();
      process.start("caller", () -> storeWords(process.platform()));
    }
    return simulation.run().requireClean().calls();
  }

  /** What {@code muster run --ranks 8} does, with its ledger and its audit. */
  @Benchmark
  @BenchmarkMode(Mode.Throughput)
  @OutputTimeUnit(TimeUnit.SECONDS)
  @Warmup(iterations = 15, time = 1)
  public Run eightRankRun() {
    Run run =
        Scenario.of(new StandardJob(256))
            .machine(machine)
            .ranks(THREADS)
            .run(new Trial(seed++, List.of(), Detail.LEDGER));
    if (!run.succeeded()) {
      throw new AssertionError(run.toString());
    }
    return run;
  }

  private void takeTurns(Thread[] threads, int place) {
    for (int own = place; own < TURNS; own += THREADS) {
      while (turn != own) {
        LockSupport.park();
      }
      turn = own + 1;
      LockSupport.unpark(threads[(place + 1) % THREADS]);
    }
  }

  private static void storeWords(Platform platform) {
    long word = platform.memory().mapAnonymous(Long.BYTES);
    for (int i = 0; i < TURNS / THREADS; i++) {
      platform.words().store(word, i);
    }
    platform.memory().unmap(word, Long.BYTES);
  }
}
