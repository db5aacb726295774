package dev.muster.cli.bench;

import com.google.gson.JsonObject;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Table;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.JobSpec;
import dev.muster.cli.job.Mode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster bench}. */
@Command(
    name = "bench",
    description = "Time bring-up, close and operations, and check the results.",
    footer = {
      "  muster bench --backend cuda --ranks 4",
      "  muster bench --backend cuda --op allGather,reduceScatter --type bfloat16 --sizes 8K,64M",
      "  muster bench --topology dgx1-v100 --op broadcast --bytes 8M",
      "  muster bench --backend host --ranks 2 --mode processes --resident 4G"
    })
public final class BenchCommand extends Subcommand {
  private static final long DEFAULT_RESIDENT = 4L << 30;

  @Mixin private JobFlags flags = new JobFlags();
  @Mixin private PlanFlags planned = new PlanFlags();

  @Option(
      names = "--resident",
      paramLabel = "SIZE",
      converter = Units.Size.class,
      description =
          "Time how soon a killed process with this much memory in use is missed."
              + " Default on host: 4G, or a quarter of a smaller machine.")
  private @Nullable Long resident;

  private final List<Figure> figures = new ArrayList<>();

  @Override
  public CommandReport execute(Console console) throws IOException, InterruptedException {
    BenchPlan plan = planned.resolve(console, flags);
    JobSpec job = plan.job();
    boolean simulated = job.backend() == BackendKind.SIM;
    Optional<Long> victim = residentBytes(plan);
    Optional<LinkTraffic> traffic = Optional.empty();
    if (simulated) {
      traffic = new SimulatedBench(plan, figures::add).measure(flags);
    } else {
      RealBench.measure(plan, victim, figures::add);
    }
    Json json =
        new Json()
            .with("ok", true)
            .with("backend", job.backend().toString())
            .with("mode", job.mode().toString())
            .with("results", figures);
    String text = console.style().bold(flags.describe(job)) + "\n\n" + table(figures);
    if (traffic.isPresent()) {
      json.with("traffic", traffic.get().byRank()).with("trafficByLink", traffic.get().byLink());
      text +=
          "\n"
              + traffic.get().text()
              + "\nThe times are modelled: each is what the busiest link or memory needs for its bytes.\n";
    } else if (simulated) {
      text += "\nThese are the times of simulating. They say nothing of GPUs.\n";
    }
    return new CommandReport(true, json.build(), text);
  }

  @Override
  public JsonObject keysOnError() {
    return new Json().with("results", figures).build();
  }

  private Optional<Long> residentBytes(BenchPlan plan) {
    JobSpec job = plan.job();
    boolean possible =
        job.backend() != BackendKind.SIM && job.mode() == Mode.PROCESSES && job.ranks() > 1;
    if (resident != null && !possible) {
      throw new WrongCall(
          "--resident needs a real process to kill, and one to notice."
              + " Give --backend host --mode processes --ranks 2.");
    } else if (resident == null
        && possible
        && plan.overview()
        && job.backend() == BackendKind.HOST) {
      // The JVM's limit is a quarter of the machine's or the container's memory.
      return Optional.of(Math.min(DEFAULT_RESIDENT, Runtime.getRuntime().maxMemory() >> 20 << 20));
    }
    return Optional.ofNullable(resident);
  }

  private static String table(List<Figure> figures) {
    Table table = new Table("lllrrl");
    for (Figure figure : figures) {
      table.add(
          figure.name(),
          Objects.requireNonNullElse(figure.type(), ""),
          Objects.requireNonNullElse(figure.memory(), ""),
          figure.bytes() == 0 ? "" : Units.format(figure.bytes()),
          String.format(Locale.ROOT, "%,.2f", figure.value()),
          figure.unit());
    }
    return String.join("\n", table.lines()) + "\n";
  }
}
