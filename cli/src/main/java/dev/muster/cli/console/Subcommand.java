package dev.muster.cli.console;

import com.google.gson.JsonObject;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * One verb of {@code muster}. It returns a {@link CommandReport} and never prints one itself. It
 * may throw {@link WrongCall}, {@link dev.muster.MusterException} or an {@link
 * java.io.IOException}, each of which becomes a one-line message, or a JSON object, and an exit
 * status.
 */
@Command(
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpAutoWidth = true,
    optionListHeading = "%nOptions:%n",
    footerHeading = "%nExamples:%n")
public abstract class Subcommand {
  @Option(names = "--json", order = 1000, description = "Print one JSON object and nothing else.")
  private boolean json;

  @Option(
      names = {"-h", "--help"},
      order = 1001,
      usageHelp = true,
      description = "Show this help.")
  @SuppressWarnings("UnusedVariable") // Read by picocli.
  private boolean help;

  /** Does the work. */
  public abstract CommandReport execute(Console console) throws Exception;

  /** The keys that scripts may read from this command's JSON even when it ends with an error. */
  public JsonObject keysOnError() {
    return new JsonObject();
  }

  /** Whether {@code --json} was given. */
  public final boolean json() {
    return json;
  }
}
