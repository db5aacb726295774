package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.rules.Rules;
import org.junit.jupiter.api.Test;

class SimConformanceTest extends EveryRule {
  @Override
  Lab open() {
    return SimLab.varied();
  }

  @Override
  int tries() {
    return 7;
  }

  @Test
  void nothingIsSkipped() {
    assertThat(Rules.all()).allMatch(rule -> rule.obstacle(lab()).isEmpty());
  }
}
