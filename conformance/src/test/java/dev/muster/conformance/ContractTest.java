package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.rules.Rule;
import dev.muster.conformance.rules.Rules;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContractTest {
  @Test
  void everyRuleHasAPropertyAndEveryPropertyARule() {
    assertThat(Rules.all())
        .extracting(Rule::id)
        .containsExactlyElementsOf(Contract.titles().keySet());
  }

  @Test
  void everyItemOfTheTextIsReadAsARule() {
    assertThat(Contract.text().lines().filter(line -> line.startsWith("- ")))
        .hasSize(Contract.titles().size());
  }

  @ParameterizedTest
  @CsvSource({"C, 15", "D, 9", "X, 16"})
  void everyBehaviourIsCitedByARule(String family, int last) {
    String rules = Contract.text().substring(Contract.text().indexOf("## 1."));

    for (int number = 1; number <= last; number++) {
      assertThat(rules).containsPattern("\\b" + family + number + "[,)]");
    }
  }
}
