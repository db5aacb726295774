package dev.muster.sim;

import dev.muster.Options;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Measures the simulator on all cores. It is a program, not a test: see docs/simulator.md. */
public final class Speed {
  private static final Machine MACHINE = Machine.preset("dgx-a100");

  private Speed() {}

  public static void main(String[] arguments) {
    for (String round : List.of("warm-up", "measured")) {
      for (Schedule schedule : List.of(Schedule.uniform(), Schedule.pct(3))) {
        System.out.println(round + ", " + schedule + ", " + measure(2, 3000, schedule));
        System.out.println(round + ", " + schedule + ", " + measure(8, 300, schedule));
      }
    }
  }

  private static String measure(int ranks, int runs, Schedule schedule) {
    var job = new AllReduceJob(ranks, 1, Options.defaults());
    long start = System.nanoTime();
    Duration cpuBefore = cpuTime();
    long calls =
        IntStream.range(0, runs)
            .parallel()
            .mapToObj(seed -> Simulation.on(MACHINE).schedule(schedule).seed(seed).build())
            .mapToLong(simulation -> job.run(simulation, _ -> {}).calls())
            .sum();
    return String.format(
        Locale.ROOT,
        "%d ranks: %d calls and %.2f ms of CPU a run, %.0f runs a second",
        ranks,
        calls / runs,
        cpuTime().minus(cpuBefore).toNanos() / 1e6 / runs,
        runs * 1e9 / (System.nanoTime() - start));
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }
}
