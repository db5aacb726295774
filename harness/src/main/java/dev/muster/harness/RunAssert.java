package dev.muster.harness;

import dev.muster.Result;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Assertions on a run, in the words of the promises. Each throws {@link AssertionError}. */
public final class RunAssert {
  private final Run run;

  private RunAssert(Run run) {
    this.run = run;
  }

  /** Starts a chain of assertions. */
  public static RunAssert assertThatRun(Run run) {
    return new RunAssert(run);
  }

  /** No hang, one culprit, no leak, nothing undefined and no wrong data; and each fault struck. */
  public RunAssert keptEveryPromise() {
    return require(run.breaches().isEmpty(), "every promise to be kept").everyFaultStruck();
  }

  /** As {@link #keptEveryPromise}, for a job that is meant to fail: blame is not judged. */
  public RunAssert endedCleanly() {
    return require(
            run.breaches().stream().allMatch(breach -> breach.kind().concernsBlame()),
            "a clean end")
        .everyFaultStruck();
  }

  /** Every rank's code returned. */
  public RunAssert succeeded() {
    return require(run.succeeded(), "every rank to succeed");
  }

  /** These ranks failed with this code. */
  public RunAssert failedWith(Result code, int rank, int... more) {
    IntStream.concat(IntStream.of(rank), Arrays.stream(more))
        .forEach(
            one ->
                require(
                    run.outcome(one).label().equals(code.name()),
                    "rank " + one + " to fail with " + code));
    return this;
  }

  /** Some rank failed, and each that did names this one. */
  public RunAssert blamed(int culprit) {
    return requireOfFailures(
        outcome -> outcome.culprit().equals(OptionalInt.of(culprit)), "to name rank " + culprit);
  }

  /** Some rank failed, and the message of each that did holds all of these. */
  public RunAssert said(String... words) {
    return requireOfFailures(
        outcome -> Arrays.stream(words).allMatch(outcome.message()::contains),
        "to say " + Arrays.toString(words));
  }

  /** There is no leak, no open communicator, no refused release and no name of a killed rank. */
  public RunAssert holdsNothing() {
    List<?> left =
        Stream.of(run.unclosed(), run.leaks(), run.refused(), run.orphans())
            .flatMap(List::stream)
            .toList();
    return require(left.isEmpty(), "nothing to be held, but there is " + left);
  }

  private RunAssert everyFaultStruck() {
    return require(run.missedFaults().isEmpty(), run.missedFaults() + " to strike");
  }

  private RunAssert requireOfFailures(Predicate<Outcome> test, String expected) {
    List<Outcome> failed =
        run.outcomes().stream().filter(rank -> rank.ending() == Outcome.Ending.FAILED).toList();
    return require(!failed.isEmpty(), "a rank to fail")
        .require(failed.stream().allMatch(test), "every failure " + expected);
  }

  private RunAssert require(boolean holds, String expected) {
    if (!holds) {
      throw new AssertionError(
          "expected %s\n%s\nwith seed %d and faults %s"
              .formatted(expected, run, run.trial().seed(), run.trial().faults()));
    }
    return this;
  }
}
