package dev.muster.standin.run;

import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.platform.NativeError;
import dev.muster.standin.calls.Entry;
import dev.muster.standin.calls.ProgramSite;
import dev.muster.standin.calls.RuntimeErrors;
import dev.muster.standin.calls.StandInLibrary;
import dev.muster.standin.client.NativeStack;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A fault in a program: {@code RANK:CALL[@STACK][:N[+]]=EFFECT}. It is the harness's fault, but its
 * call may be the runtime's, and may be narrowed to one stack.
 *
 * @param stack a {@linkplain NativeStack#id stack's id}, or empty for any stack
 * @param fault all else. Its point is only of the right library
 */
public record CallFault(String call, String stack, Fault fault) {
  private static final Pattern SHAPE =
      Pattern.compile("(\\d+):(\\w+)(?:@(\\p{XDigit}{8}))?((?::[^=]*)?)=(.*)");

  /** The {@code nth} call of a rank from a site. */
  public static CallFault at(int rank, ProgramSite site, int nth, Effect effect) {
    String call = site.entry().call();
    return new CallFault(call, site.stack().id(), Fault.at(rank, pointFor(call), nth, effect));
  }

  /** Reads faults with commas or white space between them. */
  public static List<CallFault> parseAll(String text) {
    return Stream.of(text.split("[,\\s\"'`\u00a0\ufeff]+", -1))
        .filter(part -> !part.isEmpty())
        .map(CallFault::parse)
        .toList();
  }

  private static CallFault parse(String text) {
    Matcher parts = SHAPE.matcher(text);
    CallFault parsed =
        parts.matches()
            ? parseAtCall(text, parts)
            : new CallFault(Fault.START, "", Fault.parse(text));
    if (!parsed.isPossible()) {
      throw new IllegalArgumentException(
          "bad fault '"
              + text
              + "': a program can be given RANK=absent, RANK=late:TIME, or at a call an error, kill, stall,"
              + " terminate, delay:TIME or lose-gpu, as in 0:cudaMalloc:2=OUT_OF_MEMORY");
    }
    return parsed;
  }

  private static CallFault parseAtCall(String text, Matcher parts) {
    String call = parts.group(2);
    String point = pointFor(call);
    if (!point.equals(call) && Entry.ofCall(call).isEmpty()) {
      throw new IllegalArgumentException(
          "bad fault '"
              + text
              + "': the stand-in has no call "
              + call
              + "; name one without its version, such as cuMemAlloc, cudaMalloc or nvmlInit");
    }
    String effect = RuntimeErrors.code(parts.group(5)).map(String::valueOf).orElse(parts.group(5));
    String plain = parts.group(1) + ":" + point + parts.group(4) + "=" + effect;
    try {
      return new CallFault(
          call,
          Objects.requireNonNullElse(parts.group(3), "").toLowerCase(Locale.ROOT),
          Fault.parse(plain));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          String.valueOf(e.getMessage()).replace(plain, text).replace(point, call), e);
    }
  }

  private static String pointFor(String call) {
    return call.equals(Fault.ANY) || call.equals(Fault.START)
        ? call
        : StandInLibrary.of(call) == StandInLibrary.NVML ? "nvmlInit" : "cuInit";
  }

  private boolean isPossible() {
    return switch (fault.effect()) {
      case Effect.Absent _, Effect.Delay _ -> true;
      case Effect.Fail _, Effect.Kill _, Effect.Stall _, Effect.Terminate _, Effect.LoseGpu _ ->
          !call.equals(Fault.START);
      default -> false;
    };
  }

  /**
   * Whether a call counts. A driver's name also stands for the runtime's calls that amount to it.
   */
  boolean matches(int rank, ProgramSite site, String stackId) {
    Entry entry = site.entry();
    return rank == fault.rank()
        && (call.equals(Fault.ANY) || call.equals(entry.call()) || call.equals(entry.like()))
        && (stack.isEmpty() || stack.equals(stackId));
  }

  /** What a sweep's fault did, in words. */
  public String describe() {
    return switch (fault.effect()) {
      case Effect.Fail(NativeError error) -> call + " failed with " + error;
      case Effect.LoseGpu _ -> "the GPU was lost at " + call;
      default -> "rank " + fault.rank() + " was killed at " + call;
    };
  }

  @Override
  public String toString() {
    return fault
        .toString()
        .replace(
            ":" + fault.point() + ":", ":" + call + (stack.isEmpty() ? "" : "@" + stack) + ":");
  }
}
