package dev.muster.conformance.rules;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** Assertions, for rules and for their ranks. Each throws {@link AssertionError}. */
final class Expect {
  /** A call that should fail. */
  interface Attempt {
    void run() throws Exception;
  }

  private Expect() {}

  static void that(boolean holds, String expected) {
    if (!holds) {
      throw new AssertionError("expected " + expected);
    }
  }

  static <T> void equal(String what, T actual, T expected) {
    if (!Objects.deepEquals(actual, expected)) {
      throw new AssertionError(
          actual.getClass().isArray()
              ? what + " is wrong"
              : what + " is " + actual + ", not " + expected);
    }
  }

  static void allEqual(String what, float[] actual, float expected) {
    for (int i = 0; i < actual.length; i++) {
      if (actual[i] != expected) {
        throw new AssertionError(
            "element " + i + " of " + what + " is " + actual[i] + ", not " + expected);
      }
    }
  }

  static void says(String text, String... words) {
    for (String word : words) {
      that(text.contains(word), "'" + word + "' in: " + text);
    }
  }

  /** Muster fails with this code, and says what it was doing, what happened and what to do. */
  static Failure fails(Result code, Attempt attempt) {
    try {
      attempt.run();
    } catch (MusterException e) {
      Failure failure = e.failure();
      that(failure.code() == code, code + ", not " + e.getMessage());
      that(
          Stream.of(failure.step(), failure.detail(), failure.remedy()).noneMatch(String::isBlank),
          "a step, a cause and a remedy in: " + e.getMessage());
      return failure;
    } catch (Exception e) {
      throw new AssertionError("expected " + code + ", not " + e, e);
    }
    throw new AssertionError("expected " + code + ", but the call succeeded");
  }

  static void blames(Failure failure, int culprit) {
    equal("the culprit of " + failure.message(), failure.culprit(), OptionalInt.of(culprit));
  }

  /** A native call fails with this error. */
  static void refused(NativeError error, Runnable call) {
    try {
      call.run();
    } catch (PlatformException e) {
      that(e.is(error), error.symbol() + ", but " + e.getMessage());
      return;
    }
    throw new AssertionError("expected " + error.symbol() + ", but the call succeeded");
  }

  /** The run broke no promise, or none but these. */
  static void promisesKept(Run run, Breach.Kind... excused) {
    that(
        run.breaches().stream().map(Breach::kind).allMatch(List.of(excused)::contains),
        "every promise to be kept with faults " + run.trial().faults() + "\n" + run);
  }
}
