package dev.muster.cli;

import dev.muster.cli.console.Console;
import dev.muster.cli.console.Style;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;

/**
 * Runs a command for each line of its input, all in one JVM, so that {@code ci/long-sweep} has the
 * simulator compiled once and not for every sweep. Spaces part the words, and nothing is quoted.
 */
public final class Batch {
  private Batch() {}

  /** Each command's report is flushed as it ends, and says whether it failed. */
  public static void main(String[] args) {
    Console console =
        new Console(
            new PrintWriter(System.out, false, StandardCharsets.UTF_8),
            new PrintWriter(System.err, true, StandardCharsets.UTF_8),
            Style.PLAIN);
    for (String line = IO.readln(); line != null; line = IO.readln()) {
      var _ = Main.run(console, line.strip().split(" +", -1));
    }
  }
}
