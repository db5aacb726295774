package dev.muster.cli.doctor.survey;

import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Optional;
import java.util.function.Supplier;

/** Native calls that may fail without ending the survey. */
final class Attempt {
  private Attempt() {}

  static <T> Optional<T> value(Supplier<T> call) {
    try {
      return Optional.of(call.get());
    } catch (PlatformException failed) {
      return Optional.empty();
    }
  }

  /** An interrupt ends the sleep, and is left for the next call that waits. */
  static void sleep(Platform platform, long nanos) {
    try {
      platform.tasks().sleep(nanos);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  static Optional<PlatformException> error(Runnable call) {
    try {
      call.run();
      return Optional.empty();
    } catch (PlatformException failed) {
      return Optional.of(failed);
    }
  }
}
