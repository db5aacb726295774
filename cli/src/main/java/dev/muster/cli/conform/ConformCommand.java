package dev.muster.cli.conform;

import com.google.gson.JsonObject;
import dev.muster.Result;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.JunitXml;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.doctor.DoctorCommand;
import dev.muster.conformance.Gate;
import dev.muster.conformance.Suite;
import dev.muster.conformance.Verdict;
import dev.muster.conformance.lab.Equipment;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.lab.TwoHosts;
import dev.muster.conformance.real.RealLab;
import dev.muster.conformance.rules.Rule;
import dev.muster.conformance.rules.Rules;
import dev.muster.harness.Scenario;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster conform}. */
@Command(
    name = "conform",
    description = "Hold a backend to the numbered rules, with generated jobs.",
    footer = {
      "  muster conform --backend host --rules 7,8.2",
      "  muster conform --backend cuda --expect node.json --junit-xml report.xml",
      "  muster conform --backend cuda --record answers.gz"
    })
public final class ConformCommand extends Subcommand {
  private static final int SIMULATED_TRIES = 25;
  private static final int REAL_TRIES = 5;

  @Mixin private BackendOption backend = new BackendOption();

  @Option(
      names = "--tries",
      paramLabel = "N",
      description = "Cases for each rule. Default: 25 on sim, else 5.")
  private @Nullable Integer tries;

  @Option(names = "--seed", paramLabel = "N", description = "Picks the cases. Default: 0.")
  private long seed;

  @Option(
      names = "--rules",
      paramLabel = "ID",
      split = ",",
      description = "Only these rules or sections.")
  private List<String> only = new ArrayList<>();

  @Option(
      names = "--devices",
      paramLabel = "N",
      split = ",",
      description = "Only these CUDA ordinals. Default: all.")
  private List<Integer> devices = new ArrayList<>();

  @Option(
      names = "--topology",
      paramLabel = "NAME|FILE",
      description = "Simulate this one machine. Default: that of --expect, or else a dozen.")
  private @Nullable String topology;

  @Option(
      names = "--expect",
      paramLabel = "NAME|FILE",
      description =
          "Also prove every pair of GPUs, and fail wherever the node is less than this machine file.")
  private @Nullable String expect;

  @Option(
      names = "--tolerance",
      paramLabel = "PERCENT",
      description = "How far a speed may be below the one in that file. Default: 15.")
  private double tolerance = 15;

  @Option(
      names = "--nodes",
      paramLabel = "1|2",
      description = "With 2, every job is 2 hosts of 2 ranks: simulated, or network namespaces.")
  private int nodes = 1;

  @Mixin private Recordings recordings = new Recordings();

  @Option(
      names = "--junit-xml",
      paramLabel = "FILE",
      description = "Also write the report as JUnit XML.")
  private @Nullable Path junitXml;

  @Override
  public CommandReport execute(Console console) throws IOException, InterruptedException {
    List<Rule> rules = chosenRules();
    checkFlags();
    Optional<Machine> expected =
        Optional.ofNullable(expect).map(name -> Machines.load(name).machine());
    recordings.prepare(backend.orSim());
    // Opened first, so that a wrong path does not cost the run.
    try (Writer xml = junitXml == null ? Writer.nullWriter() : Files.newBufferedWriter(junitXml)) {
      Findings findings = run(rules, expected, console);
      xml.write(JunitXml.of(findings.suite()));
      Presentation shown = new Presentation(findings);
      return new CommandReport(
          findings.ok(), shown.json(), shown.text(console.style(), this::replay));
    }
  }

  @Override
  public JsonObject keysOnError() {
    return new Json().with("backend", backend.orSim().toString()).with("rules", List.of()).build();
  }

  private Findings run(List<Rule> rules, Optional<Machine> expected, Console console)
      throws IOException, InterruptedException {
    List<Verdict> verdicts = new ArrayList<>();
    Consumer<Verdict> listener =
        verdict -> {
          verdicts.add(verdict);
          // Real rules take a while, and a run that is cut short should have said what it found.
          if (backend.orSim() != BackendKind.SIM && verdict.status() != Verdict.Status.SKIPPED) {
            String reason =
                verdict.reason().lines().findFirst().map(line -> ": " + line).orElse("");
            console.progress(
                verdict.id()
                    + " "
                    + verdict.status()
                    + " in "
                    + Units.format(verdict.time())
                    + reason);
          }
        };
    Equipment equipment;
    try (Lab lab = nodes == 1 ? open() : new TwoHosts(open())) {
      equipment = lab.equipment();
      Optional<Gate> gate = Optional.empty();
      if (expected.isPresent()) {
        Machine node = capture();
        gate = Optional.of(new Gate(lab, hostNamed(node.name(), expected.get())));
        gate.get().checkCapture(node, tolerance / 100, listener);
        gate.get().checkGpus(listener);
      }
      Suite suite = new Suite(lab, tries(), seed);
      rules.forEach(rule -> listener.accept(suite.check(rule)));
      gate.ifPresent(each -> listener.accept(each.checkSkips(rules)));
    }
    recordings.run(seed, console).forEach(listener);
    return new Findings(equipment, seed, verdicts);
  }

  /** Of a file whose hosts differ, the host with this node's name, or else the first. */
  private static Machine hostNamed(String name, Machine file) {
    return file.onHost(Math.max(0, file.hosts().stream().map(Host::name).toList().indexOf(name)));
  }

  private Machine capture() throws InterruptedException {
    return backend.orSim() == BackendKind.SIM
        ? DoctorCommand.captureSimulated(Machines.load(simulated().orElseThrow()).machine())
        : DoctorCommand.captureThisMachine();
  }

  private Lab open() throws InterruptedException {
    try {
      return switch (backend.orSim()) {
        case HOST -> RealLab.onCpus();
        case CUDA -> RealLab.onGpus(devices);
        case SIM ->
            simulated()
                .map(name -> SimLab.on(Machines.load(name).machine(), devices))
                .orElseGet(SimLab::varied);
      };
    } catch (IllegalArgumentException noSuchDevice) {
      throw new WrongCall(
          Result.INVALID_DEVICE_INDEX, noSuchDevice.getMessage() + ". Check --devices.");
    }
  }

  private Optional<String> simulated() {
    return Optional.ofNullable(topology)
        .or(() -> Optional.ofNullable(expect))
        .or(() -> devices.isEmpty() ? Optional.empty() : Optional.of(Scenario.DEFAULT_TOPOLOGY));
  }

  private int tries() {
    return tries != null
        ? tries
        : backend.orSim() == BackendKind.SIM ? SIMULATED_TRIES : REAL_TRIES;
  }

  private void checkFlags() {
    if (tries() < 1 || tries() > Suite.MAX_TRIES) {
      throw new WrongCall(
          "--tries is " + tries() + ". Give a number from 1 to " + Suite.MAX_TRIES + ".");
    } else if (!(tolerance >= 0 && tolerance <= 100)) {
      throw new WrongCall("--tolerance is " + tolerance + ". Give a percentage from 0 to 100.");
    } else if (nodes != 1 && (nodes != 2 || expect != null)) {
      throw new WrongCall("--nodes is " + nodes + ". Give 1, or 2 without --expect.");
    } else if (topology != null && backend.orSim() != BackendKind.SIM) {
      throw new WrongCall(
          "--topology is for the simulator. For a real machine's file, use --expect.");
    } else if (!devices.isEmpty() && backend.orSim() == BackendKind.HOST) {
      throw new WrongCall("The host backend has no devices. Leave --devices out.");
    } else if (!devices.isEmpty() && expect != null) {
      throw new WrongCall("--expect proves every GPU. Leave --devices out.");
    }
  }

  private List<Rule> chosenRules() {
    List<Rule> all = Rules.all();
    for (String name : only) {
      if (all.stream().noneMatch(rule -> names(name, rule))) {
        throw new WrongCall(
            "There is no rule '%s'. Name rules from %s to %s, or their sections."
                .formatted(name, all.getFirst().id(), all.getLast().id()));
      }
    }
    return all.stream()
        .filter(rule -> only.isEmpty() || only.stream().anyMatch(name -> names(name, rule)))
        .toList();
  }

  private static boolean names(String name, Rule rule) {
    return (rule.id() + ".").startsWith(name.strip() + ".");
  }

  private String replay(String rule) {
    String machine =
        simulated()
            .filter(_ -> backend.orSim() == BackendKind.SIM)
            .map(name -> " --topology '" + name.replace("'", "'\\''") + "'")
            .orElse("");
    String ordinals = devices.stream().map(String::valueOf).collect(Collectors.joining(","));
    return "muster conform --backend %s --rules %s --seed %d --tries %d%s%s%s"
        .formatted(
            backend.orSim(),
            rule,
            seed,
            tries(),
            machine,
            nodes == 1 ? "" : " --nodes 2",
            devices.isEmpty() ? "" : " --devices " + ordinals);
  }
}
