package dev.muster.cli.console;

import com.google.gson.JsonObject;

/**
 * What a subcommand found.
 *
 * @param json what scripts get, with {@code --json}
 * @param text what people get, ending in a newline
 */
public record CommandReport(ExitStatus status, JsonObject json, String text) {
  /** The report of a job or a check that passed or failed. */
  public CommandReport(boolean ok, JsonObject json, String text) {
    this(ok ? ExitStatus.OK : ExitStatus.FAILED, json, text);
  }
}
