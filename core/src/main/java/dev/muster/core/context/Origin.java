package dev.muster.core.context;

import dev.muster.Failure;

/** A job's failure as its first witness told it, with what follows from it for a shrink. */
public record Origin(Failure failure, Loss loss) {
  /** What is known of the culprit. */
  public enum Loss {
    /** Nothing: it may be alive, and may think that the others have failed. */
    NONE,
    /** It has died, closed or failed by itself, and so can be on no side of a partition. */
    RANK,
    /** Its whole node cannot be reached by all others, though it may be alive. */
    NODE
  }

  public static Origin of(Failure failure) {
    return new Origin(failure, Loss.NONE);
  }
}
