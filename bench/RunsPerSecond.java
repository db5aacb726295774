import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;

// The job of SimulatorBenchmark.eightRankRun, for compare-simulator. It counts CPU time, which
// other programs disturb less than they do the clock.

final int WARM_UP_RUNS = 1500;
final int RUNS = 500;

void main() {
  run(WARM_UP_RUNS);
  Duration before = cpuTime();
  run(RUNS);
  IO.println(RUNS * 1e9 / cpuTime().minus(before).toNanos());
}

void run(int runs) {
  Scenario scenario = Scenario.of(new StandardJob(256)).ranks(8);
  for (int seed = 0; seed < runs; seed++) {
    Run run = scenario.run(new Trial(seed, List.of(), Detail.LEDGER));
    if (!run.succeeded()) {
      throw new AssertionError(run.toString());
    }
  }
}

Duration cpuTime() {
  return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
}
