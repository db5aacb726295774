package dev.muster.cli.exec;

import com.google.gson.JsonObject;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.harness.Breach;
import dev.muster.standin.Execution;
import dev.muster.standin.Program;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code muster exec}. */
@Command(
    name = "exec",
    description =
        "Run any CUDA program on a simulated machine or on real GPUs, with Muster as its NCCL.",
    footer = {
      "  muster exec --topology dgx-h100 -- ./my-server",
      "  muster exec --ranks 4 --fault 2:cudaMalloc=OUT_OF_MEMORY -- python train.py",
      "  muster exec --backend cuda -- torchrun --nproc-per-node 4 train.py"
    })
public final class ExecCommand extends Subcommand {
  private static final int LEAKS_SHOWN = 10;

  /** A little more than the program gets to end in, once this process has been told to. */
  private static final Duration SHUTDOWN_TIME = Duration.ofSeconds(8);

  @Mixin private ProgramFlags flags = new ProgramFlags();

  @Mixin private BackendOption backend = new BackendOption();

  @Spec private @Nullable CommandSpec command;

  @Option(names = "--trace", paramLabel = "FILE", description = "Write every call for Perfetto.")
  private @Nullable Path trace;

  @Override
  public CommandReport execute(Console console) throws IOException {
    refuseFlagsOfTheSimulator();
    var reported = new CountDownLatch(1);
    Thread main = Thread.currentThread();
    Thread onSignal = new Thread(() -> endEarly(main, reported));
    Runtime.getRuntime().addShutdownHook(onSignal);
    try (Writer file = flags.openReport()) {
      Program program = onBackend(flags.resolve(console).inheritIo());
      Execution run = (trace == null ? program : program.trace(trace)).run();
      // The interrupt has done its work, and would close the file.
      Thread.interrupted();
      JsonObject json = json(run);
      file.write(Json.toLine(json));
      console.progress(text(run));
      return new CommandReport(run.ok(), json, "");
    } catch (IllegalArgumentException e) {
      throw new WrongCall(String.valueOf(e.getMessage()));
    } finally {
      reported.countDown();
    }
  }

  private boolean isSimulated() {
    return backend.orSim() == BackendKind.SIM;
  }

  private Program onBackend(Program program) {
    return isSimulated()
        ? program
        : program.onRealGpus().environment("MUSTER_NCCL_BACKEND", backend.orSim().toString());
  }

  private void refuseFlagsOfTheSimulator() {
    for (String flag : List.of("--topology", "--fault", "--kernel", "--trace")) {
      if (!isSimulated()
          && Objects.requireNonNull(command)
              .commandLine()
              .getParseResult()
              .hasMatchedOption(flag)) {
        throw new WrongCall(flag + " needs the simulator. Leave it out, or --backend.");
      }
    }
  }

  /** Passes Ctrl-C or SIGTERM on to the program, and waits for the summary. */
  private static void endEarly(Thread main, CountDownLatch reported) {
    if (reported.getCount() > 0) {
      main.interrupt();
      try {
        var _ = reported.await(SHUTDOWN_TIME.toNanos(), TimeUnit.NANOSECONDS);
      } catch (InterruptedException _) {
        // The supervisors kill the program as this process ends.
      }
    }
  }

  private static JsonObject json(Execution run) {
    Json json =
        new Json()
            .with("ok", run.ok())
            .with("exits", run.exits())
            .with("calls", run.calls())
            .with(
                "leaks",
                run.leaks(),
                leak ->
                    new Json()
                        .with("rank", leak.rank())
                        .with("resource", leak.resource().name())
                        .with("call", leak.call())
                        .with("count", leak.count())
                        .with("bytes", leak.bytes())
                        .with("stack", leak.stack()))
            .with("breaches", run.breaches(), ExecCommand::json)
            .with("races", run.races())
            .with("seconds", run.time().toMillis() / 1e3);
    return new Omissions(run.skippedKernels(), run.unsupported(), run.notes()).addTo(json).build();
  }

  static Json json(Breach breach) {
    return new Json().with("kind", breach.kind().name()).with("detail", breach.detail());
  }

  private String text(Execution run) {
    var text = new StringBuilder();
    run.breaches().forEach(breach -> text.append("muster: ").append(breach).append('\n'));
    if (!run.races().isEmpty()) {
      text.append("muster: Warning: ")
          .append(Units.count(run.races().size(), "race"))
          .append(" between streams. The first is in ")
          .append(run.races().getFirst())
          .append('\n');
    }
    if (!run.leaks().isEmpty()) {
      text.append("muster: Still held at exit:\n");
      run.leaks().stream().limit(LEAKS_SHOWN).forEach(leak -> text.append(line(leak)));
      if (run.leaks().size() > LEAKS_SHOWN) {
        text.append("  and ")
            .append(run.leaks().size() - LEAKS_SHOWN)
            .append(" more, which --report lists\n");
      }
    }
    text.append(
        new Omissions(run.skippedKernels(), run.unsupported(), run.notes()).text("muster: "));
    String exits =
        run.exits().stream()
            .map(exit -> exit < 0 ? "none" : exit.toString())
            .collect(Collectors.joining(", "));
    return text
        + "muster: %s  %s: exit status %s%s in %s."
            .formatted(
                run.ok() ? "OK" : "FAILED",
                isSimulated() ? flags.describe() : flags.name() + " on " + backend.orSim(),
                exits,
                isSimulated() ? " after " + Units.count(run.calls(), "call") : "",
                Units.format(run.time()));
  }

  private static String line(Execution.Leak leak) {
    return "  rank %d: %s%s%s from %s%s\n"
        .formatted(
            leak.rank(),
            leak.count() == 1 ? "" : leak.count() + " times ",
            leak.resource().name().toLowerCase(Locale.ROOT).replace('_', ' '),
            leak.bytes() == 0 ? "" : " (" + Units.format(leak.bytes()) + ")",
            leak.call(),
            leak.stack().isEmpty() ? "" : " at " + leak.stack().getFirst());
  }
}
