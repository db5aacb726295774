package dev.muster.sim;

import dev.muster.Internal;
import java.util.List;

/**
 * Why a simulation could not finish, and who was waiting for what.
 *
 * @param waiters every thread that had not ended, and all work on a device that could not go on
 */
public record Hang(Kind kind, List<Waiter> waiters) {
  /** How the hang showed. */
  public enum Kind {
    /** Nothing could run, and nothing had a deadline. */
    DEADLOCK,
    /** The limit on virtual time was reached. */
    TIME_LIMIT,
    /** The limit on calls was reached. */
    CALL_LIMIT,
    /** A thread made no platform call for too long by the wall clock. It is the first waiter. */
    BLOCKED_OUTSIDE
  }

  /**
   * A thread, or work on a device.
   *
   * @param stack for work on a device, that of the call that enqueued it
   */
  public record Waiter(
      String process, String name, String waitsFor, List<StackTraceElement> stack) {
    /** Copies the list. */
    @Internal
    public Waiter {
      stack = List.copyOf(stack);
    }

    @Override
    public String toString() {
      return name + " of " + process + " waits for " + waitsFor;
    }
  }

  private static final int FRAMES_SHOWN = 8;

  /** Copies the list. */
  @Internal
  public Hang {
    waiters = List.copyOf(waiters);
  }

  @Override
  public String toString() {
    var text = new StringBuilder(kind.name());
    for (Waiter waiter : waiters) {
      text.append("\n  ").append(waiter);
      waiter.stack().stream()
          .limit(FRAMES_SHOWN)
          .forEach(frame -> text.append("\n      at ").append(frame));
    }
    return text.toString();
  }
}
