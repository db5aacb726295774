package dev.muster.cli.console;

import dev.muster.Result;

/** How the command ends. */
public enum ExitStatus {
  /** All is well. */
  OK(0),
  /** The job failed, or a check found a fault. */
  FAILED(1),
  /** The call was wrong, or its input unreadable. */
  WRONG_CALL(2);

  private final int number;

  ExitStatus(int number) {
    this.number = number;
  }

  /** The process's status. */
  public int number() {
    return number;
  }

  /** The status of a command that ends with this result. */
  public static ExitStatus of(Result code) {
    return switch (code) {
      case SUCCESS -> OK;
      case INVALID_ARGUMENT, INVALID_RANK, UNSUPPORTED_DEVICE_COUNT, INVALID_DEVICE_INDEX ->
          WRONG_CALL;
      default -> FAILED;
    };
  }
}
