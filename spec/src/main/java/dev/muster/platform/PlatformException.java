package dev.muster.platform;

import dev.muster.Internal;
import java.util.Optional;

/** A native call that failed, with the number that it gave. */
public final class PlatformException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String call;
  private final NativeError.Source source;
  private final int code;
  private final String remedy;

  /** A failure with a well-known error. */
  public PlatformException(String call, NativeError error) {
    this(call, error.source(), error.code(), "");
  }

  /** A failure with any number, and the library's own words about it (or an empty string). */
  public PlatformException(String call, NativeError.Source source, int code, String detail) {
    this(call, source, code, detail, "");
  }

  /** A failure whose remedy is better known than its number tells. */
  @Internal
  public PlatformException(
      String call, NativeError.Source source, int code, String detail, String remedy) {
    super(message(call, source, code, detail));
    this.call = call;
    this.source = source;
    this.code = code;
    this.remedy = remedy;
  }

  private PlatformException(NativeError error, String call) {
    super(message(call, error.source(), error.code(), ""), null, true, false);
    this.call = call;
    this.source = error.source();
    this.code = error.code();
    this.remedy = "";
  }

  /** A failure that costs little to make, for a simulated run whose stacks nobody will see. */
  @Internal
  public static PlatformException withoutStack(String call, NativeError error) {
    return new PlatformException(error, call);
  }

  /** The native function's name. */
  public String call() {
    return call;
  }

  /** Whose number {@link #code} is. */
  public NativeError.Source source() {
    return source;
  }

  /** The error number. */
  public int code() {
    return code;
  }

  /** What to do about it, if the thrower knew. */
  @Internal
  public Optional<String> remedy() {
    return remedy.isEmpty() ? Optional.empty() : Optional.of(remedy);
  }

  /** Whether the call failed with this error. */
  public boolean is(NativeError error) {
    return error.source() == source && error.code() == code;
  }

  private static String message(String call, NativeError.Source source, int code, String detail) {
    return call
        + " failed with "
        + NativeError.of(source, code).map(NativeError::symbol).orElse(source + " error")
        + " ("
        + code
        + ")"
        + (detail.isEmpty() ? "" : ": " + detail);
  }
}
