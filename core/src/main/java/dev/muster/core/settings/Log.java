package dev.muster.core.settings;

import dev.muster.DebugLevel;
import dev.muster.platform.Self;
import java.lang.System.Logger.Level;

/** One rank's log. At the default level it never asks for a logger, which is slow to start. */
public final class Log {
  private final Self self;
  private final DebugLevel level;
  private final String prefix;

  Log(Self self, DebugLevel level, String prefix) {
    this.self = self;
    this.level = level;
    this.prefix = prefix;
  }

  public Log forRank(int rank) {
    return new Log(self, level, "rank " + rank + ": ");
  }

  public void info(String message) {
    if (level == DebugLevel.INFO || level == DebugLevel.ABORT) {
      self.logger().log(Level.INFO, prefix + message);
    }
  }

  /** For what a person needs to know at every level, such as why a job stands still. */
  public void always(String message) {
    self.logger().log(Level.WARNING, prefix + message);
  }

  public void warn(String message) {
    if (level != DebugLevel.NONE) {
      self.logger().log(Level.WARNING, prefix + message);
    }
    if (level == DebugLevel.ABORT) {
      self.abort();
    }
  }
}
