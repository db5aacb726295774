package dev.muster.cli.console;

import dev.muster.harness.sweep.Progress;
import java.time.Duration;
import java.util.function.Consumer;

/** A sweep's progress: a bar that is drawn over itself on a terminal, or a line now and then. */
public final class ProgressDisplay implements Consumer<Progress> {
  private static final Duration BETWEEN_LINES = Duration.ofSeconds(5);
  private static final int BAR_WIDTH = 30;

  private final Console console;
  private long lastLineNanos = System.nanoTime();

  /** Shows it on the console's standard error. */
  public ProgressDisplay(Console console) {
    this.console = console;
  }

  @Override
  public void accept(Progress progress) {
    if (console.style().coloured()) {
      int done = (int) (BAR_WIDTH * progress.fraction());
      String bar = "[" + "#".repeat(done) + " ".repeat(BAR_WIDTH - done) + "] " + progress;
      console.err().print("\r\033[K" + (progress.fraction() < 1 ? bar : ""));
      console.err().flush();
    } else if (System.nanoTime() - lastLineNanos >= BETWEEN_LINES.toNanos()) {
      lastLineNanos = System.nanoTime();
      console.progress(progress.toString());
    }
  }
}
