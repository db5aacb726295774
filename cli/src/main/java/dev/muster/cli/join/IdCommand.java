package dev.muster.cli.join;

import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.job.Ids;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code muster id}. */
@Command(
    name = "id",
    description = "Print a new id, for all ranks of one job. Keep it secret.",
    footer = "  export MUSTER_ID=$(muster id)")
public final class IdCommand extends Subcommand {
  @Mixin
  @SuppressWarnings("UnusedVariable") // An id is only data, and serves any backend.
  private BackendOption backend = new BackendOption();

  @Override
  public CommandReport execute(Console console) {
    String id = Ids.random().text();
    return new CommandReport(true, new Json().with("ok", true).with("id", id).build(), id + "\n");
  }
}
