package dev.muster.cli;

import com.google.gson.JsonObject;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Subcommand;
import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(
    name = "completion",
    description = "Print a completion script for bash and zsh.",
    footer = "  source <(muster completion)")
final class CompletionCommand extends Subcommand {
  @Override
  public CommandReport execute(Console console) {
    String script = AutoComplete.bash("muster", Main.commandLine(""));
    JsonObject json = new JsonObject();
    json.addProperty("ok", true);
    json.addProperty("script", script);
    return new CommandReport(true, json, script);
  }
}
