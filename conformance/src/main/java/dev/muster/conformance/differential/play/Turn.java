package dev.muster.conformance.differential.play;

/**
 * One turn of one process: an action, and the seed of the choices that it makes when it is played.
 * An action chooses among what its process holds at the time, so any moves in any order are valid.
 */
public record Turn(int process, String action, int salt) {
  /** The action that is done to a process, not by it: {@code SIGKILL}. */
  public static final String KILL = "kill";

  /** A function that moves ask for, and that no driver has. */
  public static final String MADE_UP_SYMBOL = "cuNone";

  static final String ABORT = "abort";

  /** Whether it asked what Muster no longer can, so that an old recording's answer is of no use. */
  public boolean isRetired() {
    return !action.equals(KILL) && Theme.action(action).until() < Sequence.EDITION;
  }

  /** Whether it ends its process. */
  public boolean isFatal() {
    return action.equals(KILL) || action.equals(ABORT);
  }

  @Override
  public String toString() {
    return "process " + process + ": " + action;
  }
}
