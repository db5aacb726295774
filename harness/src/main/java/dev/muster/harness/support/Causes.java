package dev.muster.harness.support;

import dev.muster.Failure;
import dev.muster.MusterException;
import java.util.Optional;

/** Looks through what the code under test has wrapped. */
public final class Causes {
  private static final int MAX_CAUSES = 32;

  private Causes() {}

  /** Muster's account, if this or one of its causes is a {@link MusterException}. */
  public static Optional<Failure> failureBehind(Throwable thrown) {
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
      if (cause instanceof MusterException known) {
        return Optional.of(known.failure());
      }
    }
    return Optional.empty();
  }
}
