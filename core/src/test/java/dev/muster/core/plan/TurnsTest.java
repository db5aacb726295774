package dev.muster.core.plan;

import static dev.muster.core.plan.Facts.numbers;
import static dev.muster.core.plan.Facts.plan;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each context has two hardware queues here. */
class TurnsTest {
  @ParameterizedTest
  @CsvSource({
    "a0 a1, '', false, false, 01",
    "a0 b0, '', true, false, 01",
    "a1 a0 a0 a-, 012, false, false, 0113",
    "a0 a0 a0, 012, true, true, 000",
    "a0 a0 b0, 012, true, false, 002"
  })
  void ranksMeetIfTheyShareAContextAndSpinIfTheyCanRunTogether(
      String ranks, String crowd, boolean neverSpin, boolean tooFewQueues, String contexts) {
    assertThat(Turns.of(plan(ranks)))
        .isEqualTo(new Turns(numbers(crowd), neverSpin, tooFewQueues, numbers(contexts)));
  }
}
