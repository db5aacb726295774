package dev.muster.standin.calls;

import dev.muster.platform.NativeError;

/** Ends a call with an error number. */
final class Refused extends RuntimeException {
  private static final long serialVersionUID = 1;

  final int code;

  Refused(int code) {
    super(null, null, false, false);
    this.code = code;
  }

  Refused(NativeError error) {
    this(error.code());
  }
}
