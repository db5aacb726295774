package dev.muster;

import dev.muster.platform.NativeError;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What went wrong, whose fault it was, and what to do about it.
 *
 * @param code the result on this rank
 * @param culprit the rank at fault, where one is
 * @param step what the culprit was doing, such as {@code linking}
 * @param detail the cause, in words
 * @param nativeCall the native call that failed on the culprit, if one did
 * @param remedy what to do
 */
public record Failure(
    Result code,
    OptionalInt culprit,
    String step,
    String detail,
    Optional<NativeCall> nativeCall,
    String remedy) {
  /** It may gain components. */
  @Internal
  public Failure {}

  /**
   * A native call and its error.
   *
   * @param name such as {@code cuMemAlloc}
   * @param source whose number {@code code} is
   * @param code the error number
   */
  public record NativeCall(String name, NativeError.Source source, int code) {
    /** It may gain components. */
    @Internal
    public NativeCall {}
  }

  /** All of it, on one line. */
  public String message() {
    return code + " while " + step + ": " + detail + ". " + remedy;
  }
}
