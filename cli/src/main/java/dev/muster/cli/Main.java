package dev.muster.cli;

import com.google.gson.JsonObject;
import dev.muster.cli.bench.BenchCommand;
import dev.muster.cli.conform.ConformCommand;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.ExitStatus;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.doctor.DoctorCommand;
import dev.muster.cli.exec.ExecCommand;
import dev.muster.cli.exec.ProgramSweepCommand;
import dev.muster.cli.grid.GridCommand;
import dev.muster.cli.join.IdCommand;
import dev.muster.cli.join.JoinCommand;
import dev.muster.cli.run.RunCommand;
import dev.muster.cli.run.SweepCommand;
import dev.muster.cli.topo.TopoCommand;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.ParseResult;

/** The {@code muster} command. */
@Command(
    name = "muster",
    description = "Brings GPU ranks up into a communicator, moves data, and takes it all down.",
    mixinStandardHelpOptions = true,
    versionProvider = Version.class,
    usageHelpAutoWidth = true,
    synopsisSubcommandLabel = "COMMAND",
    commandListHeading = "%nCommands:%n",
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster run --topology dgx1-v100",
      "  muster run --backend cuda --ranks 4 --mode processes",
      "  muster sweep --ranks 2",
      "  muster sweep --topology dgx-h100 -- ./my-server",
      "",
      "Exit status: 0 all well; 1 the job or a check failed; 2 a wrong call."
    })
public final class Main {
  private Main() {}

  /** Every subcommand, in the order of the help. */
  private static Map<String, Class<? extends Subcommand>> subcommands(boolean withProgram) {
    Map<String, Class<? extends Subcommand>> all = new LinkedHashMap<>();
    all.put("run", RunCommand.class);
    all.put("exec", ExecCommand.class);
    all.put("sweep", withProgram ? ProgramSweepCommand.class : SweepCommand.class);
    all.put("bench", BenchCommand.class);
    all.put("id", IdCommand.class);
    all.put("join", JoinCommand.class);
    all.put("conform", ConformCommand.class);
    all.put("topo", TopoCommand.class);
    all.put("doctor", DoctorCommand.class);
    all.put("grid", GridCommand.class);
    all.put("completion", CompletionCommand.class);
    return all;
  }

  /** Runs the command and exits. */
  public static void main(String[] args) {
    PrintWriter out = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    PrintWriter err = new PrintWriter(System.err, true, StandardCharsets.UTF_8);
    // Whatever else prints must not spoil the report.
    System.setOut(System.err);
    System.exit(run(new Console(out, err, Style.ofTerminal()), args));
  }

  /** Runs the command in this process, and returns its exit status. */
  public static int run(Console console, String... args) {
    // What follows -- is a program's.
    boolean json =
        Arrays.stream(args).takeWhile(arg -> !arg.equals("--")).anyMatch("--json"::equals);
    CommandLine root = commandLine(args);
    root.setOut(console.out()).setErr(console.err());
    root.setColorScheme(
        CommandLine.Help.defaultColorScheme(console.style().coloured() ? Ansi.ON : Ansi.OFF));
    try {
      ParseResult parsed = root.parseArgs(args);
      if (CommandLine.printHelpIfRequested(parsed)) {
        return ExitStatus.OK.number();
      } else if (!parsed.hasSubcommand()) {
        root.usage(console.err());
        throw new WrongCall("No command was given. Try 'muster run'.");
      }
      Subcommand command = (Subcommand) parsed.subcommand().commandSpec().userObject();
      json = command.json();
      CommandReport report = command.execute(console);
      console.out().print(json ? Json.toLine(report.json()) : report.text());
      return report.status().number();
    } catch (Exception | OutOfMemoryError | LinkageError thrown) {
      CommandLine named = args.length == 0 ? null : root.getSubcommands().get(args[0]);
      JsonObject keys =
          named == null ? new JsonObject() : named.<Subcommand>getCommand().keysOnError();
      CommandReport report = ErrorReports.report(thrown, keys);
      console.err().print(report.text());
      console.out().print(json ? Json.toLine(report.json()) : "");
      return report.status().number();
    } finally {
      console.out().flush();
      console.err().flush();
    }
  }

  /** The parser. Reading annotations is slow, so it gets only the verb, if that is known. */
  static CommandLine commandLine(String... args) {
    String verb = args.length == 0 ? "" : args[0];
    CommandLine root = new CommandLine(new Main());
    Map<String, Class<? extends Subcommand>> all = subcommands(List.of(args).contains("--"));
    for (String name : all.containsKey(verb) ? Set.of(verb) : all.keySet()) {
      root.addSubcommand(name, all.get(name));
    }
    return root.setCaseInsensitiveEnumValuesAllowed(true)
        .setExpandAtFiles(false)
        .setStopAtPositional(verb.equals("exec"))
        .setOverwrittenOptionsAllowed(true)
        .registerConverter(Duration.class, new Units.Time());
  }
}
