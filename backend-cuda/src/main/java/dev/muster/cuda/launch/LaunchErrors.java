package dev.muster.cuda.launch;

import dev.muster.MusterException;
import dev.muster.Result;

/** The errors of launching. */
final class LaunchErrors {
  private static final String STEP = "launching";

  private LaunchErrors() {}

  static MusterException invalid(String detail, String remedy) {
    return of(Result.INVALID_ARGUMENT, detail, remedy);
  }

  static MusterException of(Result code, String detail, String remedy) {
    return new MusterException(code, STEP, detail, remedy);
  }
}
