package dev.muster.core.support;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Makes the failures that ranks tell each other. */
public final class Failures {
  private Failures() {}

  /** A failure whose culprit is known. */
  public static Failure by(int culprit, Result code, String step, String detail, String remedy) {
    return new Failure(code, OptionalInt.of(culprit), step, detail, Optional.empty(), remedy);
  }

  /** Ranks disagree, so none is at fault more than another. */
  public static Failure mismatch(String step, String detail, String remedy) {
    return new Failure(
        Result.RANK_MISMATCH, OptionalInt.empty(), step, detail, Optional.empty(), remedy);
  }

  /** Two ranks have different values for something on which they must agree. */
  public static Failure differ(
      String step,
      String field,
      int rank,
      Object value,
      int peer,
      Object peerValue,
      String remedy) {
    return mismatch(
        step,
        "the "
            + field
            + " is "
            + value
            + " on rank "
            + rank
            + " but "
            + peerValue
            + " on rank "
            + peer,
        remedy);
  }

  /** The program has ended its own rank's part, such as by an abort. */
  public static Failure cancelled(int rank, String step, String how) {
    return by(
        rank,
        Result.INVALID_USAGE,
        step,
        "the rank was " + how,
        "Close the communicator; to go on, join again with the next generation.");
  }

  public static Failure death(int rank, String step) {
    return by(
        rank,
        Result.REMOTE_ERROR,
        step,
        "rank " + rank + " died, or ended without closing",
        "See that rank's output and exit status; the kernel's log shows if it ran out of memory.");
  }

  /** A failed native call, with more to say than its error does. */
  public static MusterException explained(
      PlatformException e, Result code, String context, String remedy) {
    return new MusterException(
        new Failure(
            code, OptionalInt.empty(), "", e.getMessage() + ": " + context, callOf(e), remedy),
        e);
  }

  /** What an exception on this rank means. A disagreement or a time-out is not its fault. */
  public static Failure of(Throwable e, OptionalInt rank, String step) {
    if (e instanceof MusterException known) {
      Failure failure = known.failure();
      OptionalInt culprit = isShared(failure.code()) ? failure.culprit() : rank;
      return new Failure(
          failure.code(),
          culprit,
          failure.step().isEmpty() ? step : failure.step(),
          failure.detail(),
          failure.nativeCall(),
          failure.remedy(),
          "",
          failure.history());
    } else if (e instanceof PlatformException call) {
      return new Failure(
          codeFor(call),
          rank,
          step,
          String.valueOf(call.getMessage()),
          callOf(call),
          Remedies.of(call));
    }
    return new Failure(
        Result.INTERNAL_ERROR,
        rank,
        step,
        e.toString(),
        Optional.empty(),
        e instanceof OutOfMemoryError
            ? "Give the JVM more memory (-Xmx)."
            : "Report it to Muster, with the stack trace.");
  }

  /** A rank's own failure keeps its code; to its peers it is a remote error. */
  public static Failure asSeenBy(int rank, Failure origin) {
    int culprit = origin.culprit().orElse(rank);
    if (culprit == rank || isShared(origin.code())) {
      return origin;
    }
    return new Failure(
        Result.REMOTE_ERROR,
        origin.culprit(),
        origin.step(),
        "rank " + culprit + " failed with " + origin.code() + ": " + origin.detail(),
        origin.nativeCall(),
        origin.remedy());
  }

  /** The failure of a job that was being made of these ranks, with the culprit's old number. */
  public static Failure among(List<Integer> ranks, Failure failure, String step) {
    return new Failure(
        failure.code(),
        failure.culprit().stream().map(ranks::get).findFirst(),
        step,
        "in the part with ranks " + Phrases.list(ranks) + ", numbered from 0: " + failure.detail(),
        failure.nativeCall(),
        failure.remedy(),
        "",
        failure.history());
  }

  /** Throws the first refused release, if there is one, with the others suppressed. */
  public static void report(List<RuntimeException> refusals, OptionalInt rank) {
    if (!refusals.isEmpty()) {
      RuntimeException first = refusals.getFirst();
      MusterException all = new MusterException(of(first, rank, Failure.CLOSING), first);
      refusals.stream().skip(1).forEach(all::addSuppressed);
      throw all;
    }
  }

  private static boolean isShared(Result code) {
    return code == Result.RANK_MISMATCH || code == Result.TIMEOUT || code == Result.REMOTE_ERROR;
  }

  private static Optional<Failure.NativeCall> callOf(PlatformException e) {
    return Optional.of(new Failure.NativeCall(e.call(), e.source(), e.code()));
  }

  private static Result codeFor(PlatformException e) {
    return switch (e.source()) {
      case OS, NET -> Result.SYSTEM_ERROR;
      case CUDA, NVML -> Result.UNHANDLED_CUDA_ERROR;
    };
  }
}
