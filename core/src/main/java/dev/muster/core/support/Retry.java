package dev.muster.core.support;

import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import java.util.function.Supplier;

/** Repeats a system call whose error means "try again". */
public final class Retry {
  private static final int ATTEMPTS = 100;

  private Retry() {}

  public static <T> T get(Supplier<T> call) {
    for (int attempt = 1; ; attempt++) {
      try {
        return call.get();
      } catch (PlatformException e) {
        if (attempt == ATTEMPTS || !(e.is(Errno.EINTR) || e.is(Errno.ECONNABORTED))) {
          throw e;
        }
      }
    }
  }

  public static void run(Runnable call) {
    var _ =
        get(
            () -> {
              call.run();
              return true;
            });
  }
}
