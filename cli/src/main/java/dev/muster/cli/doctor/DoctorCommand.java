package dev.muster.cli.doctor;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.JunitXml;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.doctor.survey.BurnIn;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.cuda.CudaBackend;
import dev.muster.harness.Scenario;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster doctor}. */
@Command(
    name = "doctor",
    description = "Check this machine's health, and say what it can do.",
    footer = {
      "  muster doctor --backend cuda --burn-in 5m --junit-xml doctor.xml",
      "  muster doctor --capture box.json && muster run --topology box.json",
      "  muster doctor --topology examples/machines/health/slow-link.json"
    })
public final class DoctorCommand extends Subcommand {
  private static final Duration LONGEST_BURN_IN = Duration.ofDays(7);

  @Mixin private BackendOption backend = new BackendOption();

  @Option(
      names = "--topology",
      paramLabel = "NAME|FILE",
      description = "Examine this simulated machine instead.")
  private @Nullable String topology;

  @Option(
      names = "--burn-in",
      paramLabel = "TIME",
      description = "Also run checked collectives for this long, and report wrong bits and drift.")
  private @Nullable Duration burnIn;

  @Option(
      names = "--capture",
      paramLabel = "FILE",
      description = "Write what was found as a machine file, for the simulator and the gate.")
  private @Nullable Path capture;

  @Option(names = "--junit-xml", paramLabel = "FILE", description = "Also write JUnit XML.")
  private @Nullable Path junitXml;

  @Option(
      names = "--prometheus",
      paramLabel = "FILE",
      description = "Also write metrics in Prometheus's text format.")
  private @Nullable Path prometheus;

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description = "How long a trial job may wait; any other step gets twice that. Default: 30s.")
  private Duration timeout = Duration.ofSeconds(30);

  /** This machine, as {@code --capture} would write it. */
  public static Machine captureThisMachine() throws InterruptedException {
    DoctorCommand plain = new DoctorCommand();
    try {
      return MachineCapture.of(plain.surveyThisMachine());
    } catch (DriverWatchdog.Stuck stuck) {
      Check check = stuck.check();
      throw new MusterException(
          Result.TIMEOUT,
          "examining the machine",
          check.name() + ": " + check.detail(),
          check.remedy());
    }
  }

  /** A simulated machine's first host, as {@code --capture} would write it. */
  public static Machine captureSimulated(Machine machine) {
    return MachineCapture.of(new DoctorCommand().simulate(machine, 0));
  }

  @Override
  public CommandReport execute(Console console) throws IOException, InterruptedException {
    Optional<BackendKind> asked =
        backend.given().or(() -> Optional.ofNullable(topology).map(_ -> BackendKind.SIM));
    checkFlags(asked);
    DoctorReport diagnosis;
    try {
      diagnosis =
          judge(
              asked.equals(Optional.of(BackendKind.SIM))
                  ? surveySimulatedHosts()
                  : new TreeMap<>(Map.of(0, surveyThisMachine())),
              asked);
    } catch (DriverWatchdog.Stuck stuck) {
      diagnosis =
          new DoctorReport(asked.orElse(BackendKind.HOST), List.of(stuck.check()), new TreeMap<>());
    }
    if (capture != null && !diagnosis.surveys().isEmpty()) {
      write(
          capture, Machines.toJson(MachineCapture.of(diagnosis.surveys().firstEntry().getValue())));
      console.progress("wrote " + capture);
    }
    if (junitXml != null) {
      write(junitXml, JunitXml.of(diagnosis.suite()));
    }
    if (prometheus != null) {
      write(prometheus, Prometheus.of(diagnosis, Instant.now()));
    }
    return new CommandReport(diagnosis.ok(), diagnosis.json(), diagnosis.text(console.style()));
  }

  /** Paths are checked first, so that a wrong one does not cost a burn-in. */
  private void checkFlags(Optional<BackendKind> asked) {
    if (topology != null && !asked.equals(Optional.of(BackendKind.SIM))) {
      throw new WrongCall("--topology is for the simulator. Leave it out, or --backend.");
    } else if (burnIn != null && (!burnIn.isPositive() || burnIn.compareTo(LONGEST_BURN_IN) > 0)) {
      throw new WrongCall("--burn-in is out of range. Give a time above 0 and up to 168h.");
    }
    for (Path file :
        Stream.of(capture, junitXml, prometheus).flatMap(Stream::ofNullable).toList()) {
      boolean writable =
          Files.exists(file)
              ? Files.isWritable(file) && !Files.isDirectory(file)
              : Files.isWritable(file.toAbsolutePath().resolveSibling("."));
      if (!writable) {
        throw new WrongCall(
            file + " cannot be written. Name a file in a directory that you may write to.");
      }
    }
  }

  /** A collector may read the file at any moment, so it is replaced in one step where it can be. */
  private static void write(Path file, String text) throws IOException {
    Path draft =
        file.resolveSibling("." + file.getFileName() + "." + ProcessHandle.current().pid());
    if ((Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)
            || Files.notExists(file, LinkOption.NOFOLLOW_LINKS))
        && Files.isWritable(file.toAbsolutePath().resolveSibling("."))) {
      Files.move(Files.writeString(draft, text), file, StandardCopyOption.ATOMIC_MOVE);
    } else {
      Files.writeString(file, text);
    }
  }

  private Survey surveyThisMachine() throws DriverWatchdog.Stuck, InterruptedException {
    Optional<BurnIn.Plan> plan = Optional.ofNullable(burnIn).map(BurnIn.Plan::onHardware);
    return DriverWatchdog.run(
        timeout.multipliedBy(2),
        steps -> Survey.of(CudaBackend.platform(), options(), plan, steps));
  }

  /** The first host of each kind. */
  private SortedMap<Integer, Survey> surveySimulatedHosts() {
    Machine machine =
        Machines.load(topology == null ? Scenario.DEFAULT_TOPOLOGY : topology).machine();
    SortedMap<Integer, Survey> surveys = new TreeMap<>();
    Set<Optional<Machine>> seen = new HashSet<>();
    for (int host = 0; host < machine.hosts().size(); host++) {
      if (seen.add(Optional.ofNullable(machine.unlikeHosts().get(host)))) {
        surveys.put(host, simulate(machine, host));
      }
    }
    return surveys;
  }

  private Survey simulate(Machine machine, int host) {
    Optional<BurnIn.Plan> plan = Optional.ofNullable(burnIn).map(BurnIn.Plan::onTheSimulator);
    Simulation simulation =
        Simulation.on(machine).modelLinks(true).timeLimit(LONGEST_BURN_IN.plusDays(1)).build();
    SimulatedProcess process = simulation.newProcess(0, "doctor", Map.of(), host);
    List<Survey> found = new ArrayList<>();
    process.start(
        "doctor", () -> found.add(Survey.of(process.platform(), options(), plan, _ -> {})));
    simulation.run().requireClean();
    return found.getFirst();
  }

  private Options options() {
    return Options.defaults().timeout(timeout);
  }

  private DoctorReport judge(SortedMap<Integer, Survey> surveys, Optional<BackendKind> asked) {
    List<Check> checks = new ArrayList<>();
    surveys.forEach(
        (host, survey) -> {
          String lead = surveys.size() > 1 ? "host " + host + ": " : "";
          checks(survey, asked).forEach(check -> checks.add(check.named(lead + check.name())));
        });
    boolean gpusWork =
        surveys.firstEntry().getValue().onGpus().filter(job -> job.failure().isEmpty()).isPresent();
    return new DoctorReport(
        asked.orElse(gpusWork ? BackendKind.CUDA : BackendKind.HOST), checks, surveys);
  }

  private List<Check> checks(Survey survey, Optional<BackendKind> asked) {
    boolean modelled = asked.equals(Optional.of(BackendKind.SIM));
    List<Check> checks =
        new ArrayList<>(GpuChecks.of(survey, asked.equals(Optional.of(BackendKind.CUDA))));
    checks.addAll(HealthChecks.of(survey));
    checks.addAll(SpeedChecks.of(survey, modelled));
    if (burnIn != null) {
      checks.addAll(BurnInChecks.of(survey.burnIn(), modelled));
    }
    if (asked.equals(Optional.of(BackendKind.HOST))) {
      checks.replaceAll(Check::atMostAWarning);
    }
    checks.addAll(SystemChecks.of(survey));
    return checks;
  }
}
