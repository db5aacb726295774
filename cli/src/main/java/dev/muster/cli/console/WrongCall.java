package dev.muster.cli.console;

import dev.muster.Result;

/** Bad input: the command ends with status 2, this message and no stack trace. */
public final class WrongCall extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Result code;

  /** With {@code INVALID_ARGUMENT}. The message names the cause and the remedy. */
  public WrongCall(String message) {
    this(Result.INVALID_ARGUMENT, message);
  }

  /** With a more exact code. */
  public WrongCall(Result code, String message) {
    super(message);
    this.code = code;
  }

  /** The result code that scripts see. */
  public Result code() {
    return code;
  }
}
