package dev.muster.cli.run;

import com.google.gson.JsonObject;
import dev.muster.Backend;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.ExitStatus;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.FaultFlags;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.JobScript;
import dev.muster.cli.job.JobSpec;
import dev.muster.cli.job.RegroupFlag;
import dev.muster.cli.job.Simulations;
import dev.muster.cli.job.WindowFlags;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.real.RankProcesses;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster run}. */
@Command(
    name = "run",
    description = "Bring up the ranks, check an all-reduce, close, and audit.",
    footer = {
      "  muster run --topology dgx1-v100 --mode processes",
      "  muster run --nodes 2 --ranks 4 --fault 3:@reducing=partition",
      "  muster run --ranks 4 --fault 2:cuMemAlloc:1=OUT_OF_MEMORY",
      "  muster run --backend cuda --ranks 4 --mode processes --rounds 100",
      "  muster run --backend host --mode processes --fault 1:@joined=kill --restart"
    })
public final class RunCommand extends Subcommand {
  private static final long DEFAULT_BYTES = 64 << 10;
  private static final int MAX_ROUNDS = 1_000_000;

  @Mixin private JobFlags flags = new JobFlags();
  @Mixin private FaultFlags faults = new FaultFlags();
  @Mixin private WindowFlags window = new WindowFlags();
  @Mixin private RegroupFlag regroup = new RegroupFlag();

  @Option(
      names = "--rounds",
      paramLabel = "N",
      description = "Repeat it all on one backend, and compare what is held with a warm-up round.")
  private int rounds = 1;

  @Option(names = "--trace", paramLabel = "FILE", description = "Write a timeline for Perfetto.")
  private @Nullable Path trace;

  @Override
  public CommandReport execute(Console console) throws IOException, InterruptedException {
    if (rounds < 1 || rounds > MAX_ROUNDS) {
      throw new WrongCall("--rounds is " + rounds + ". Give from 1 to " + MAX_ROUNDS + ".");
    } else if (rounds > 1 && faults.restart()) {
      throw new WrongCall("A job with --restart has one round. Leave out --rounds.");
    }
    JobSpec job = flags.resolve(console, DEFAULT_BYTES);
    List<Fault> planned = faults.resolve(job);
    JobScript script = new JobScript(rounds, faults.restart(), window.resolve(), regroup.resolve());
    // Recording takes memory for every call.
    Detail detail =
        (rounds == 1 && job.ranks() <= Backend.MAX_RANKS) || trace != null
            ? Detail.STACKS
            : Detail.VIOLATIONS;
    Trial trial = new Trial(flags.seed(), planned, detail);
    if (trace != null) {
      requireWritable(trace);
    }

    RankProcesses.Finished single;
    if (job.backend() == BackendKind.SIM) {
      single =
          new RankProcesses.Finished(
              Simulations.of(flags, job, script).run(trial), List.of(), List.of());
    } else {
      try (RankProcesses processes = new RankProcesses(job.backend() == BackendKind.CUDA)) {
        single = processes.runOnce(script.inRealProcesses(job), trial, rounds > 1);
      }
    }
    Run run = single.run();
    run.missedFaults()
        .forEach(fault -> console.progress("muster: the fault " + fault + " was never reached"));
    if (trace != null) {
      try (Writer file = Files.newBufferedWriter(trace)) {
        run.writeTrace(file);
      }
    }
    RunSummary summary = new RunSummary(job, script, run, single.censuses());
    return new CommandReport(
        status(summary),
        RunJson.of(summary),
        new RunText(summary, console.style()).render(flags.describe(job)));
  }

  @Override
  public JsonObject keysOnError() {
    return RunJson.empty();
  }

  /** A device that does not exist is a wrong call, although only the join can tell. */
  private static ExitStatus status(RunSummary summary) {
    if (summary.isOk()) {
      return ExitStatus.OK;
    }
    return summary
        .cause()
        .filter(_ -> summary.run().injectedFaults().isEmpty())
        .flatMap(Outcome::failure)
        .map(failure -> ExitStatus.of(failure.code()))
        .orElse(ExitStatus.FAILED);
  }

  /** Fails before the job runs rather than after, and leaves an existing file as it is. */
  private static void requireWritable(Path file) throws IOException {
    Files.newOutputStream(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND).close();
  }
}
