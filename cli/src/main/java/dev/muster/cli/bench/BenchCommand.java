package dev.muster.cli.bench;

import com.google.gson.JsonObject;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Report;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Table;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.Job;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.Mode;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster bench}. */
@Command(
    name = "bench",
    description = "Time bring-up, close and all-reduce, and check the results.",
    footer = {
      "  muster bench --backend cuda --ranks 4",
      "  muster bench --backend host --ranks 2 --mode processes --resident 4G"
    })
public final class BenchCommand extends Subcommand {
  private static final List<Long> SIZES = List.of(128L, 64L << 10, 1L << 20, 64L << 20);
  private static final long DEFAULT_RESIDENT = 4L << 30;
  private static final int ROUNDS = 20;
  private static final Duration WARM_UP = Duration.ofSeconds(2);

  /** The baseline's batches: short where processes take turns on a GPU. */
  private static final int MANY_CALLS = 100;

  private static final int FEW_CALLS = 2;

  /** Between CPUs, the barrier that ends a batch takes as long as a hundred small calls. */
  private static final int CPU_CALLS = 1000;

  @Mixin private JobFlags flags = new JobFlags();

  @Option(
      names = "--resident",
      paramLabel = "SIZE",
      converter = Units.Size.class,
      description =
          "Time how soon a killed process with this much memory in use is missed."
              + " Default on host: 4G, or a quarter of a smaller machine.")
  private @Nullable Long resident;

  @Override
  public Report execute(Console console) throws IOException, InterruptedException {
    Job job = flags.resolve(console, SIZES.getFirst());
    boolean simulated = job.backend() == BackendKind.SIM;
    List<Long> sizes =
        flags.hasBytes() ? List.of(job.bytes()) : SIZES.subList(0, simulated ? 3 : 4);
    Optional<Long> victim = residentBytes(job);
    int calls =
        !job.onGpus() ? CPU_CALLS : job.layout().processCount() > 1 ? FEW_CALLS : MANY_CALLS;
    List<Figure> figures =
        simulated
            ? new SimulatedBench(new Plan(job, sizes, ROUNDS, FEW_CALLS, Duration.ZERO))
                .measure(flags)
            : RealBench.measure(new Plan(job, sizes, ROUNDS, calls, WARM_UP), victim);
    JsonObject json =
        new Json()
            .with("ok", true)
            .with("backend", job.backend().toString())
            .with("mode", job.mode().toString())
            .with("results", figures)
            .build();
    String note =
        simulated ? "\nThese are the times of simulating. They say nothing of GPUs.\n" : "";
    return new Report(
        true, json, console.style().bold(flags.describe(job)) + "\n\n" + table(figures) + note);
  }

  @Override
  public JsonObject keysOnError() {
    return new Json().with("results", List.of()).build();
  }

  private Optional<Long> residentBytes(Job job) {
    boolean possible =
        job.backend() != BackendKind.SIM && job.mode() == Mode.PROCESSES && job.ranks() > 1;
    if (resident != null && !possible) {
      throw new WrongCall(
          "--resident needs a real process to kill, and one to notice."
              + " Give --backend host --mode processes --ranks 2.");
    } else if (resident == null && possible && job.backend() == BackendKind.HOST) {
      // The JVM's limit is a quarter of the machine's or the container's memory.
      return Optional.of(Math.min(DEFAULT_RESIDENT, Runtime.getRuntime().maxMemory() >> 20 << 20));
    }
    return Optional.ofNullable(resident);
  }

  private static String table(List<Figure> figures) {
    Table table = new Table("lrrl");
    for (Figure figure : figures) {
      table.add(
          figure.name(),
          figure.bytes() == 0 ? "" : Units.format(figure.bytes()),
          String.format(Locale.ROOT, "%,.2f", figure.value()),
          figure.unit());
    }
    return String.join("\n", table.lines()) + "\n";
  }
}
