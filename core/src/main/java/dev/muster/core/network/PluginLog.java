package dev.muster.core.network;

import dev.muster.core.settings.Log;
import dev.muster.platform.Plugin;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes what a process's plugin logs. Its errors are bare numbers, so the last warning is kept. */
final class PluginLog implements Plugin.Logger {
  private static final int ABORT = 4;

  private final AtomicInteger muted = new AtomicInteger();
  private volatile @Nullable Log log;
  private volatile String lastWarning = "";

  /** Logs at the level of the rank that came last. */
  void use(Log latest) {
    log = latest;
  }

  @Override
  public void log(int level, String file, int line, String message) {
    Log target = log;
    if (target == null || level < 1 || level > ABORT) {
      return;
    }
    if ((level == WARN || level == ABORT) && muted.get() == 0) {
      lastWarning = message;
      target.warn(message + " (" + file + ":" + line + ")");
    } else {
      target.info(message);
    }
  }

  /** Runs something that is expected to fail, with warnings logged as notes. */
  <T> T quietly(Supplier<T> trial) {
    muted.incrementAndGet();
    try {
      return trial.get();
    } finally {
      muted.decrementAndGet();
    }
  }

  /** What the plugin last warned of, once. */
  String takeWarning() {
    String warning = lastWarning;
    lastWarning = "";
    return warning.isEmpty() ? "it gave no warning" : "it warned: " + warning;
  }
}
