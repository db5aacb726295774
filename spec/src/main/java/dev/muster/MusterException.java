package dev.muster;

import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The one exception by which Muster fails. */
public final class MusterException extends RuntimeException {
  private static final long serialVersionUID = 1;

  // Frameworks that serialise exceptions keep the message and the code.
  private final transient @Nullable Failure failure;
  private final Result code;

  /** A failure, with the exception behind it if there is one. */
  @Internal
  public MusterException(Failure failure, @Nullable Throwable cause) {
    super(
        failure.message()
            + (failure.history().isEmpty() ? "" : "\n  " + String.join("\n  ", failure.history())),
        cause);
    this.failure = failure;
    this.code = failure.code();
  }

  /** A failure that is no rank's in particular and involves no native call: for a mock, say. */
  public MusterException(Result code, String step, String detail, String remedy) {
    this(new Failure(code, OptionalInt.empty(), step, detail, Optional.empty(), remedy), null);
  }

  /** The result code. */
  public Result code() {
    return code;
  }

  /** The rank at fault, where one is. */
  public OptionalInt culprit() {
    return failure().culprit();
  }

  /** The whole story. */
  public Failure failure() {
    return failure != null
        ? failure
        : new Failure(
            code,
            OptionalInt.empty(),
            "running elsewhere",
            String.valueOf(getMessage()),
            Optional.empty(),
            "");
  }
}
