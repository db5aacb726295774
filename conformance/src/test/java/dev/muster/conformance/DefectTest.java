package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.rules.Rule;
import dev.muster.conformance.rules.Rules;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The suite bites. */
class DefectTest {
  @ParameterizedTest
  @EnumSource
  void aNamedRuleFails(Defect defect) {
    Rule rule =
        Rules.all().stream().filter(each -> each.id().equals(defect.rule)).findAny().orElseThrow();

    Verdict verdict =
        new Suite(SimLab.varied().testing(defect.subject), 100, 0).withoutShrinking().check(rule);

    assertThat(verdict.status()).isEqualTo(Verdict.Status.FAILED);
    assertThat(verdict.reason()).contains(defect.complaint);
  }
}
