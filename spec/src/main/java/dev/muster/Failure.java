package dev.muster;

import dev.muster.platform.NativeError;
import java.util.List;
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
 * @param communicator the name of the communicator whose ranks these are; empty for a job that was
 *     given no name
 * @param history for a time-out, the last calls of the ranks concerned
 */
public record Failure(
    Result code,
    OptionalInt culprit,
    String step,
    String detail,
    Optional<NativeCall> nativeCall,
    String remedy,
    String communicator,
    List<String> history) {
  /** The step in which the ranks find each other. */
  @Internal public static final String JOINING = "joining";

  /** The step in which a communicator or a backend releases what it holds. */
  @Internal public static final String CLOSING = "closing";

  /** It may gain components. */
  @Internal
  public Failure {
    history = List.copyOf(history);
  }

  /** A failure with no name and no history. */
  @Internal
  public Failure(
      Result code,
      OptionalInt culprit,
      String step,
      String detail,
      Optional<NativeCall> nativeCall,
      String remedy) {
    this(code, culprit, step, detail, nativeCall, remedy, "", List.of());
  }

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

  /** What happened, without the remedy. */
  public String summary() {
    String where = communicator.isEmpty() ? "" : " in communicator " + communicator;
    return code + " while " + step + where + ": " + detail;
  }

  /** All but the history, on one line. */
  public String message() {
    return summary() + ". " + remedy;
  }
}
