package dev.muster.sim;

import dev.muster.Internal;

/**
 * Unwinds a thread whose simulated process has ended. Each further platform call throws another and
 * changes nothing. Let it pass.
 */
public final class ProcessKilled extends Error {
  private static final long serialVersionUID = 1;

  /** For a thread of the process with this name. */
  @Internal
  public ProcessKilled(String process) {
    super(process + " has ended", null, false, false);
  }
}
