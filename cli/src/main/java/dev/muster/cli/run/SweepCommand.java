package dev.muster.cli.run;

import com.google.gson.JsonObject;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Kinds;
import dev.muster.cli.console.ProgressDisplay;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.FaultFlags;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.JobScript;
import dev.muster.cli.job.JobSpec;
import dev.muster.cli.job.RegroupFlag;
import dev.muster.cli.job.Simulations;
import dev.muster.cli.job.WindowFlags;
import dev.muster.harness.Outcome;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.process.Runner;
import dev.muster.harness.real.RealRunner;
import dev.muster.harness.sweep.Finding;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster sweep}. */
@Command(
    name = "sweep",
    description = {
      "Repeat run, or with -- CMD any program, with a fault at every call in turn.",
      "A program has flags of its own: see muster sweep --help -- CMD."
    },
    footer = {
      "  muster sweep --topology dgx-h100 -- ./my-server",
      "  muster sweep --topology rtx4090-2 --mode processes --schedules 3",
      "  muster sweep --backend cuda --ranks 2 --mode processes --kinds error"
    })
public final class SweepCommand extends Subcommand {
  private static final long DEFAULT_BYTES = 256;
  private static final Duration REAL_TIMEOUT = Duration.ofSeconds(2);

  /** Survivors also wait for a new JVM, and for its context. */
  private static final Duration RESTART_TIMEOUT = Duration.ofSeconds(15);

  @Mixin private JobFlags flags = new JobFlags();
  @Mixin private FaultFlags faults = new FaultFlags();
  @Mixin private WindowFlags window = new WindowFlags();
  @Mixin private RegroupFlag regroup = new RegroupFlag();

  @Option(
      names = "--schedules",
      paramLabel = "N",
      description = "Try each fault under this many schedules. Default: 1.")
  private int schedules = 1;

  @Option(
      names = "--kinds",
      paramLabel = "KIND",
      split = ",",
      description =
          "Try only these: error, lasting-error, short, delay, stall, kill, terminate, interrupt,"
              + " arrival, lose-gpu, intrude; with --nodes also reset, partition, lose-host.")
  private List<String> kinds = new ArrayList<>();

  @Option(
      names = "--exhaustive",
      description = "Try every kind at every call. By default that holds for errors and kills.")
  private boolean exhaustive;

  @Option(names = "--stride", paramLabel = "N", description = "Try only one call in N.")
  private int stride = 1;

  @Option(
      names = "--second-faults",
      paramLabel = "N",
      description = "Runs with a second fault during clean-up. Default: 500 on sim, else 0.")
  private @Nullable Integer secondFaults;

  @Option(
      names = "--explore",
      paramLabel = "N",
      description = "Runs with random schedules and faults. Default: 500 on sim, else 0.")
  private @Nullable Integer explore;

  @Override
  public CommandReport execute(Console console) {
    JobSpec job = flags.resolve(console, DEFAULT_BYTES);
    List<Fault> always = faults.resolve(job);
    JobScript script = new JobScript(1, faults.restart(), window.resolve(), regroup.resolve());
    SweepReport report;
    if (job.backend() == BackendKind.SIM) {
      job.timeoutByDefault(Scenario.DEFAULT_TIMEOUT);
      report = sweep(Simulations.of(flags, job, script).runner(), always, console);
    } else {
      // Real time passes while ranks wait for one that never comes.
      job.timeoutByDefault(script.restart() ? RESTART_TIMEOUT : REAL_TIMEOUT);
      try (Runner runner =
          new RealRunner(
              job.backend() == BackendKind.CUDA,
              script.inRealProcesses(job),
              trial -> flags.replay(job, script, trial),
              run -> run)) {
        report = sweep(runner, always, console);
      }
    }
    return new CommandReport(report.isClean(), json(report), text(job, report, console.style()));
  }

  @Override
  public JsonObject keysOnError() {
    return json(new SweepReport(0, 0, 0, 0, 0, Duration.ZERO, List.of(), Map.of()));
  }

  private SweepReport sweep(Runner runner, List<Fault> always, Console console) {
    Sweep sweep = Sweep.over(runner).seed(flags.seed()).always(always);
    try {
      sweep = sweep.schedules(schedules).stride(stride);
      sweep = exhaustive ? sweep.exhaustive() : sweep;
      sweep = secondFaults == null ? sweep : sweep.secondFaults(secondFaults);
      sweep = explore == null ? sweep : sweep.explore(explore);
    } catch (IllegalArgumentException e) {
      throw new WrongCall(e.getMessage() + ".");
    }
    if (!kinds.isEmpty()) {
      sweep = sweep.kinds(Set.copyOf(Kinds.named(kinds, runner.faultKinds())));
    }
    requireUsable(runner);
    return sweep.progress(new ProgressDisplay(console)).run();
  }

  /** A job that fails with no fault at all, for want of a device, say, has nothing to sweep. */
  private void requireUsable(Runner runner) {
    Optional<Failure> failure =
        RunSummary.cause(runner.run(Trial.of(flags.seed(), List.of()))).flatMap(Outcome::failure);
    if (failure.isPresent()) {
      throw new MusterException(failure.get(), null);
    }
  }

  private static JsonObject json(SweepReport report) {
    return new Json()
        .with("ok", report.isClean())
        .with("points", report.points())
        .with("runs", report.runs())
        .with("failedRuns", report.failures())
        .with("hangs", report.hangs())
        .with("leaks", report.leaks())
        .with("seconds", report.time().toMillis() / 1e3)
        .with(
            "failures",
            report.findings(),
            finding ->
                new Json()
                    .with("replay", finding.replay())
                    .with("occurrences", finding.occurrences())
                    .with("breaches", finding.breaches(), RunJson::breach))
        .with(
            "excuses",
            List.copyOf(report.excuses().entrySet()),
            each -> new Json().with("excuse", each.getKey().name()).with("runs", each.getValue()))
        .build();
  }

  private String text(JobSpec job, SweepReport report, Style style) {
    StringBuilder text = new StringBuilder(style.bold(flags.describe(job))).append("\n\n");
    for (Finding finding : report.findings()) {
      text.append(finding).append("\n\n");
    }
    if (!report.excuses().isEmpty()) {
      text.append("Runs in which a rank could not know whose fault it was:\n");
      report.excuses().forEach((excuse, runs) -> text.append("%,9d  %s\n".formatted(runs, excuse)));
      text.append('\n');
    }
    String verdict =
        report.isClean()
            ? "no hang, no leak, no wrong blame"
            : "%,d failed, of which %,d hung and %,d leaked"
                .formatted(report.failures(), report.hangs(), report.leaks());
    return text
        + (report.isClean() ? style.good("OK") : style.bad("FAILED"))
        + "  %s at %s in %s: %s.\n"
            .formatted(
                Units.count(report.runs(), "run"),
                Units.count(report.points(), "point"),
                Units.format(report.time()),
                verdict);
  }
}
