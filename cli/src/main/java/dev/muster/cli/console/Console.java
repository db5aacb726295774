package dev.muster.cli.console;

import java.io.PrintWriter;

/**
 * Where a command writes.
 *
 * @param out for the report alone
 * @param err for progress, warnings and errors
 * @param style the colours of {@code out}
 */
public record Console(PrintWriter out, PrintWriter err, Style style) {
  /** Writes a line of progress to standard error at once. */
  public void progress(String line) {
    err.println(line);
    err.flush();
  }
}
