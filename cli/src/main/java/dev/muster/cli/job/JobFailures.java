package dev.muster.cli.job;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ExecutionException;

/** Gives any exception the form of a {@link Failure}, which can travel between processes. */
public final class JobFailures {
  private JobFailures() {}

  /** The failure behind what was thrown during {@code step}. */
  public static Failure of(Throwable thrown, String step) {
    return switch (thrown) {
      case ExecutionException e when e.getCause() != null -> of(e.getCause(), step);
      case IllegalStateException e when e.getCause() instanceof OutOfMemoryError heap ->
          of(heap, step);
      case MusterException e -> e.failure();
      case PlatformException e ->
          new Failure(
              e.source() == NativeError.Source.CUDA
                  ? Result.UNHANDLED_CUDA_ERROR
                  : Result.SYSTEM_ERROR,
              OptionalInt.empty(),
              step,
              String.valueOf(e.getMessage()),
              Optional.of(new Failure.NativeCall(e.call(), e.source(), e.code())),
              "Run `muster doctor`.");
      case OutOfMemoryError e ->
          new MusterException(
                  Result.SYSTEM_ERROR,
                  step,
                  e.toString(),
                  "Ask for less, or give Java more, as in JDK_JAVA_OPTIONS=-Xmx8g.")
              .failure();
      default -> {
        thrown.printStackTrace();
        yield new MusterException(
                Result.INTERNAL_ERROR, step, thrown.toString(), "This is a bug in Muster.")
            .failure();
      }
    };
  }
}
