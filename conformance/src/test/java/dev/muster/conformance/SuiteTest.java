package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.conformance.lab.BackendFactory;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.Overlay;
import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.rules.Rule;
import dev.muster.conformance.rules.Rules;
import dev.muster.sim.machine.Machine;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SuiteTest {
  private static final Rule RING =
      Rules.all().stream().filter(rule -> rule.id().equals("5.1")).findAny().orElseThrow();

  /** Breaks in jobs of three ranks or more. */
  private static final BackendFactory FRAIL =
      (platform, onGpus) ->
          Overlay.of(
              Backend.class,
              BackendFactory.MUSTER.open(platform, onGpus),
              Map.of(
                  "join",
                  (join, arguments) -> {
                    assertThat((int) arguments[2]).isLessThan(3);
                    return join.call(arguments);
                  }));

  @Test
  void aCounterexampleShrinksToTheSmallestJob() {
    Verdict verdict = new Suite(SimLab.varied().testing(FRAIL), 20, 1).check(RING);

    assertThat(verdict.status()).isEqualTo(Verdict.Status.FAILED);
    assertThat(verdict.reason())
        .contains(
            "ranks [process 0 on GPU 0, process 0 on GPU 0, process 0 on GPU 0] on single-h100",
            "route BEST, schedule 0");
  }

  @Test
  void aSeedRepeatsItsCasesAndAnotherDoesNot() {
    assertThat(firstFailure(5)).isEqualTo(firstFailure(5)).isNotEqualTo(firstFailure(6));
  }

  @Test
  void aRuleThatNeedsASecondGpuIsSkippedWithThatReason() {
    Suite suite = new Suite(SimLab.on(Machine.preset("dgx-a100"), List.of(3)), 5, 0);

    assertThat(Rules.all())
        .filteredOn(rule -> rule.needs().contains(Need.SECOND_GPU))
        .map(suite::check)
        .isNotEmpty()
        .allMatch(verdict -> verdict.status() == Verdict.Status.SKIPPED && verdict.tries() == 0)
        .allMatch(verdict -> verdict.reason().equals("needs a second GPU"));
  }

  private static String firstFailure(long seed) {
    String reason =
        new Suite(SimLab.varied().testing(FRAIL), 20, seed).withoutShrinking().check(RING).reason();
    return reason.substring(reason.indexOf("The case"));
  }
}
