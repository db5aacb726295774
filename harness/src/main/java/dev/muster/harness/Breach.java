package dev.muster.harness;

import dev.muster.Internal;
import java.util.Locale;

/**
 * A broken promise.
 *
 * @param kind which
 * @param detail how, for a person
 */
public record Breach(Kind kind, String detail) {
  /** It may gain components. */
  @Internal
  public Breach {}

  /** What can be wrong with a run, gravest first. */
  public enum Kind {
    /** A thread blocked where the simulator cannot see, so nothing more could be judged. */
    BLOCKED_OUTSIDE,
    /** One seed gave two different runs. */
    NOT_DETERMINISTIC,
    /** A fault that a sweep was to put into every run struck in none of its recorded runs. */
    MISSED_FAULT,
    /** A rank never ended. */
    HANG,
    /** A process of an unmodified program died of a signal. */
    CRASH,
    /** Something undefined was done, such as a touch of freed memory. */
    VIOLATION,
    /** An assertion failed, data was wrong, or the code threw what only a bug throws. */
    WRONG_RESULT,
    /** Something is still held, or a communicator was never closed. */
    LEAK,
    /** A rank failed although nothing lasting went wrong. */
    NEEDLESS_FAILURE,
    /** Ranks disagree on who failed, or blame the innocent. */
    SPLIT_STORY,
    /** A rank learnt of a death or failure only at its deadline. */
    SLOW_NOTICE;

    boolean concernsBlame() {
      return this == NEEDLESS_FAILURE || this == SPLIT_STORY || this == SLOW_NOTICE;
    }
  }

  @Override
  public String toString() {
    return kind.name().toLowerCase(Locale.ROOT).replace('_', ' ') + ": " + detail;
  }
}
