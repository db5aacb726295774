package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.rules.Rule;
import dev.muster.conformance.rules.Rules;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs each rule as a test. A subclass says in which lab. */
@org.junit.jupiter.api.TestInstance(org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS)
abstract class EveryRule {
  private static final long SEED = Long.getLong("muster.seed", 0);
  private static final boolean MUTATING = Boolean.getBoolean("muster.mutating");

  private Lab lab;

  abstract Lab open() throws InterruptedException;

  abstract int tries();

  Lab lab() {
    return lab;
  }

  @BeforeAll
  void openLab() throws InterruptedException {
    lab = open();
  }

  @AfterAll
  void closeLab() {
    if (lab != null) {
      lab.close();
    }
  }

  /** For {@code ci/mutate} each try is a test, so that a mutant gets only those that reach it. */
  Stream<Arguments> rules() {
    int tries = Integer.getInteger("muster.tries", tries());
    return Rules.all().stream()
        .flatMap(
            rule ->
                MUTATING
                    ? LongStream.range(0, tries)
                        .mapToObj(seed -> Arguments.argumentSet(rule.id(), rule, 1, seed))
                    : Stream.of(Arguments.argumentSet(rule.id(), rule, tries, SEED)));
  }

  @ParameterizedTest
  @MethodSource("rules")
  void holds(Rule rule, int tries, long seed) {
    Suite suite = new Suite(lab, tries, seed);
    Verdict verdict = (MUTATING ? suite.withoutShrinking() : suite).check(rule);

    Assumptions.assumeFalse(verdict.status() == Verdict.Status.SKIPPED, verdict.reason());
    assertThat(verdict.status())
        .as("%s %s%n%s", rule.id(), verdict.title(), verdict.reason())
        .isEqualTo(Verdict.Status.PASSED);
  }
}
