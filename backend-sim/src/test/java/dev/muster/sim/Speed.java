package dev.muster.sim;

import dev.muster.Options;
import dev.muster.sim.machine.Machine;
import java.util.List;
import java.util.Locale;

/** Measures the simulator. It is a program, not a test: see docs/simulator.md. */
public final class Speed {
  private static final long NANOS_PER_CASE = 3_000_000_000L;

  private Speed() {}

  public static void main(String[] arguments) {
    Machine machine = Machine.preset("dgx-a100");
    measure(machine, 8, Schedule.uniform());
    for (int ranks : new int[] {2, 8}) {
      for (Schedule schedule : List.of(Schedule.uniform(), Schedule.pct(3))) {
        System.out.println(
            ranks + " ranks, " + schedule + ": " + measure(machine, ranks, schedule));
      }
    }
  }

  private static String measure(Machine machine, int ranks, Schedule schedule) {
    var job = new AllReduceJob(ranks, 1, Options.defaults());
    Simulation.Builder builder = Simulation.on(machine).schedule(schedule);
    long start = System.nanoTime();
    long runs = 0;
    long calls = 0;
    while (System.nanoTime() - start < NANOS_PER_CASE) {
      calls += job.run(builder.seed(runs++).build(), _ -> {}).calls();
    }
    double millis = (System.nanoTime() - start) / 1e6;
    return String.format(Locale.ROOT, "%.2f ms and %d calls a run", millis / runs, calls / runs);
  }
}
