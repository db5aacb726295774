package dev.muster.cli.exec;

import com.google.gson.JsonObject;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.JunitXml;
import dev.muster.cli.console.Kinds;
import dev.muster.cli.console.ProgressDisplay;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.harness.Breach;
import dev.muster.standin.ProgramSweep;
import dev.muster.standin.ProgramSweepReport;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster sweep -- CMD}. */
@Command(
    name = "sweep",
    description =
        "Repeat exec with a fault at each distinct call, and report hangs, crashes and leaks.",
    footer = {
      "  muster sweep --topology dgx-h100 -- ./my-server --once",
      "  muster sweep --ranks 2 --ignoring leak --junit-xml sweep.xml -- python start.py"
    })
public final class ProgramSweepCommand extends Subcommand {
  private static final List<Breach.Kind> IGNORABLE =
      List.of(Breach.Kind.LEAK, Breach.Kind.CRASH, Breach.Kind.HANG, Breach.Kind.VIOLATION);

  @Mixin private ProgramFlags flags = new ProgramFlags();

  @Option(
      names = "--kinds",
      paramLabel = "KIND",
      split = ",",
      description =
          "Any of error, lasting-error, kill and lose-gpu. Default: all but lasting-error.")
  private List<String> kinds = new ArrayList<>();

  @Option(
      names = "--ignoring",
      paramLabel = "KIND",
      split = ",",
      description = "Let these pass: leak, crash, hang or violation.")
  private List<String> ignoring = new ArrayList<>();

  @Option(
      names = "--exhaustive",
      description = "Try every pass of each call site, not only the first three and the last.")
  private boolean exhaustive;

  @Option(names = "--stride", paramLabel = "N", description = "Try only one call in N.")
  private int stride = 1;

  @Option(names = "--jobs", paramLabel = "N", description = "Runs at once. Default: 1.")
  private int jobs = 1;

  @Option(
      names = "--junit-xml",
      paramLabel = "FILE",
      description = "Also write the report as JUnit XML.")
  private @Nullable Path junitXml;

  @Override
  public CommandReport execute(Console console) throws IOException {
    try (Writer file = flags.openReport();
        Writer xml = junitXml == null ? Writer.nullWriter() : Files.newBufferedWriter(junitXml)) {
      ProgramSweep sweep = flags.resolve(console).sweep().stride(stride).jobs(jobs);
      sweep = exhaustive ? sweep.exhaustive() : sweep;
      sweep =
          kinds.isEmpty()
              ? sweep
              : sweep.kinds(Set.copyOf(Kinds.named(kinds, new TreeSet<>(ProgramSweep.KINDS))));
      sweep = sweep.ignoring(Kinds.named(ignoring, IGNORABLE).toArray(Breach.Kind[]::new));
      ProgramSweepReport report = sweep.progress(new ProgressDisplay(console)).run();
      file.write(Json.toLine(json(report)));
      xml.write(JunitXml.of(suite(report)));
      return new CommandReport(report.isClean(), json(report), text(report, console.style()));
    } catch (IllegalArgumentException e) {
      throw new WrongCall(String.valueOf(e.getMessage()));
    }
  }

  @Override
  public JsonObject keysOnError() {
    return json(
        new ProgramSweepReport(
            0, 0, 0, 0, 0, 0, Duration.ZERO, List.of(), List.of(), List.of(), List.of()));
  }

  private static JsonObject json(ProgramSweepReport report) {
    Json json =
        new Json()
            .with("ok", report.isClean())
            .with("points", report.points())
            .with("runs", report.runs())
            .with("failedRuns", report.failures())
            .with("hangs", report.hangs())
            .with("leaks", report.leaks())
            .with("crashes", report.crashes())
            .with("excuses", List.of()) // Nothing is blamed here, so nothing is excused.
            .with("seconds", report.time().toMillis() / 1e3)
            .with(
                "failures",
                report.findings(),
                finding ->
                    new Json()
                        .with("replay", finding.replay())
                        .with("occurrences", finding.occurrences())
                        .with("breaches", List.of(finding.breach()), ExecCommand::json)
                        .with("output", finding.output()));
    return omissions(report).addTo(json).build();
  }

  /** A case for the sweep as a whole if it is clean, and otherwise one for each finding. */
  private JunitXml.Suite suite(ProgramSweepReport report) {
    List<JunitXml.Case> cases = new ArrayList<>();
    for (ProgramSweepReport.Finding finding : report.findings()) {
      String name =
          finding
              .breach()
              .toString()
              .lines()
              .limit(3)
              .map(String::strip)
              .collect(Collectors.joining(" "));
      cases.add(
          new JunitXml.Case(
              name,
              JunitXml.Outcome.FAILED,
              finding.toString(),
              report.time().dividedBy(report.findings().size())));
    }
    if (cases.isEmpty()) {
      cases.add(new JunitXml.Case(flags.describe(), JunitXml.Outcome.PASSED, "", report.time()));
    }
    return new JunitXml.Suite("muster.sweep", Map.of("runs", Long.toString(report.runs())), cases);
  }

  private String text(ProgramSweepReport report, Style style) {
    var text = new StringBuilder(style.bold(flags.describe())).append("\n\n");
    report.findings().forEach(finding -> text.append(finding).append("\n\n"));
    String verdict =
        report.isClean()
            ? Stream.of("hang", "crash", "leak")
                .filter(kind -> ignoring.stream().map(Kinds::spelt).noneMatch(kind::equals))
                .map("no "::concat)
                .collect(Collectors.joining(", "))
            : "%,d failed, of which %,d hung, %,d crashed and %,d leaked"
                .formatted(report.failures(), report.hangs(), report.crashes(), report.leaks());
    return text
        + omissions(report).text("")
        + (report.isClean() ? style.good("OK") : style.bad("FAILED"))
        + "  %s at %s in %s: %s.\n"
            .formatted(
                Units.count(report.runs(), "run"),
                Units.count(report.points(), "point"),
                Units.format(report.time()),
                verdict);
  }

  private static Omissions omissions(ProgramSweepReport report) {
    return new Omissions(report.skippedKernels(), report.unsupported(), report.notes());
  }
}
