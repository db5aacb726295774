package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;

/** The errors of calls that change nothing. */
final class ArgumentErrors {
  /** The largest window or object. */
  static final long MAX_BYTES = 1L << 48;

  private ArgumentErrors() {}

  static MusterException argument(String step, String detail, String remedy) {
    return new MusterException(Result.INVALID_ARGUMENT, step, detail, remedy);
  }

  static MusterException usage(String step, String detail, String remedy) {
    return new MusterException(Result.INVALID_USAGE, step, detail, remedy);
  }

  static void checkSize(String step, long bytes, long least) {
    if (bytes < least || bytes > MAX_BYTES) {
      throw argument(
          step, "the size is " + bytes, "Pass a number of bytes, from " + least + " to 2^48.");
    }
  }
}
