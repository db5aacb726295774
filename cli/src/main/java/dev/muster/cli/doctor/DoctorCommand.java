package dev.muster.cli.doctor;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.muster.Options;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Report;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.cuda.CudaBackend;
import dev.muster.harness.Scenario;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster doctor}. */
@Command(
    name = "doctor",
    description = "Say what this machine can do, and why not.",
    footer = {
      "  muster doctor --capture box.json && muster run --topology box.json",
      "  muster doctor --topology examples/machines/acs-drops-writes.json"
    })
public final class DoctorCommand extends Subcommand {
  private static final int NAME_WIDTH = 21;

  @Mixin private BackendOption backend = new BackendOption();

  @Option(
      names = "--topology",
      paramLabel = "NAME|FILE",
      description = "Examine this simulated machine instead.")
  private @Nullable String topology;

  @Option(
      names = "--capture",
      paramLabel = "FILE",
      description = "Write what was found as a machine file, for the simulator.")
  private @Nullable Path capture;

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description = "How long a trial job may wait; any other step gets twice that. Default: 30s.")
  private Duration timeout = Duration.ofSeconds(30);

  /** This machine, as {@code --capture} would write it. */
  public static Machine captureThisMachine() {
    return Capture.of(Survey.of(CudaBackend.platform(), Options.defaults(), _ -> {}));
  }

  /** A simulated machine, as {@code --capture} would write it. */
  public static Machine captureSimulated(Machine machine) {
    return Capture.of(simulate(machine, Options.defaults()));
  }

  @Override
  public Report execute(Console console) throws IOException, InterruptedException {
    Optional<BackendKind> asked =
        backend.given().or(() -> Optional.ofNullable(topology).map(_ -> BackendKind.SIM));
    boolean simulated = asked.equals(Optional.of(BackendKind.SIM));
    if (topology != null && !simulated) {
      throw new WrongCall("--topology is for the simulator. Leave it out, or --backend.");
    }
    Options options = Options.defaults().timeout(timeout);
    Survey survey;
    try {
      survey =
          simulated
              ? simulate(
                  Machines.load(topology == null ? Scenario.DEFAULT_TOPOLOGY : topology).machine(),
                  options)
              : Watchdog.run(
                  timeout.multipliedBy(2),
                  steps -> Survey.of(CudaBackend.platform(), options, steps));
    } catch (Watchdog.Stuck stuck) {
      List<Check> checks = List.of(stuck.check());
      return new Report(
          false,
          toJson(false, asked.orElse(BackendKind.HOST), checks),
          toText(checks, console.style()));
    }
    List<Check> checks = checks(survey, asked);
    if (capture != null) {
      Files.writeString(capture, Machines.toJson(Capture.of(survey)));
      console.progress("wrote " + capture);
    }
    boolean ok = checks.stream().noneMatch(check -> check.status() == Check.Status.FAILED);
    BackendKind used =
        asked.orElse(
            survey.onGpus().filter(job -> job.failure().isEmpty()).isPresent()
                ? BackendKind.CUDA
                : BackendKind.HOST);
    return new Report(ok, toJson(ok, used, checks), toText(checks, console.style()));
  }

  private static List<Check> checks(Survey survey, Optional<BackendKind> asked) {
    Stream<Check> onGpus =
        GpuChecks.of(survey, asked.equals(Optional.of(BackendKind.CUDA))).stream();
    boolean cpusOnly = asked.equals(Optional.of(BackendKind.HOST));
    return Stream.concat(
            cpusOnly ? onGpus.map(Check::atMostAWarning) : onGpus, SystemChecks.of(survey).stream())
        .toList();
  }

  private static Survey simulate(Machine machine, Options options) {
    Simulation simulation = Simulation.on(machine).build();
    SimulatedProcess process = simulation.newProcess();
    List<Survey> found = new ArrayList<>();
    process.start("doctor", () -> found.add(Survey.of(process.platform(), options, _ -> {})));
    simulation.run().requireClean();
    return found.getFirst();
  }

  private static JsonObject toJson(boolean ok, BackendKind backend, List<Check> checks) {
    JsonArray list = new JsonArray();
    for (Check check : checks) {
      JsonObject item = new JsonObject();
      item.addProperty("name", check.name());
      item.addProperty("status", check.status().word());
      item.addProperty("detail", check.detail());
      item.addProperty("remedy", check.remedy());
      list.add(item);
    }
    JsonObject json = new JsonObject();
    json.addProperty("ok", ok);
    json.addProperty("backend", backend.toString());
    json.add("checks", list);
    return json;
  }

  private static String toText(List<Check> checks, Style style) {
    StringBuilder text = new StringBuilder();
    for (Check check : checks) {
      String mark =
          switch (check.status()) {
            case PASSED -> style.good("ok  ");
            case WARNING -> style.warning("warn");
            case FAILED -> style.bad("FAIL");
            case SKIPPED -> style.dim("skip");
          };
      text.append(mark)
          .append("  ")
          .append(padded(check.name()))
          .append(check.detail().replaceAll("\\p{Cc}", " "))
          .append('\n');
      if (!check.remedy().isEmpty()) {
        text.append("      ")
            .append(padded(""))
            .append(style.bold("Remedy: "))
            .append(check.remedy())
            .append('\n');
      }
    }
    long failed = checks.stream().filter(check -> check.status() == Check.Status.FAILED).count();
    long warned = checks.stream().filter(check -> check.status() == Check.Status.WARNING).count();
    return text
        + "\n"
        + Units.count(failed, "fault")
        + ", "
        + Units.count(warned, "warning")
        + "\n";
  }

  private static String padded(String name) {
    return name + " ".repeat(Math.max(1, NAME_WIDTH - name.length()));
  }
}
