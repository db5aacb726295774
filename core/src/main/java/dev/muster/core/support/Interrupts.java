package dev.muster.core.support;

import dev.muster.platform.Tasks;

/** Carries an interrupt past a bounded wait that must finish. */
public final class Interrupts {
  /** A wait that can be begun again. */
  public interface Wait {
    boolean run() throws InterruptedException;
  }

  private Interrupts() {}

  public static boolean deferred(Wait wait) {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return wait.run();
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        restore();
      }
    }
  }

  public static void sleep(Tasks tasks, long nanos) {
    var _ =
        deferred(
            () -> {
              tasks.sleep(nanos);
              return true;
            });
  }

  /** Sets the caller's interrupt again, once it has been acted on. */
  public static void restore() {
    Thread.currentThread().interrupt();
  }
}
