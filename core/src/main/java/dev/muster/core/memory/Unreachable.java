package dev.muster.core.memory;

/** A peer's memory cannot be opened in this way. That is a reason to try another, not a failure. */
public final class Unreachable extends RuntimeException {
  private static final long serialVersionUID = 1;

  Unreachable(String reason) {
    super(reason, null, false, false);
  }
}
