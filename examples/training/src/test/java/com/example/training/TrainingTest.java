package com.example.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TrainingTest {
  @ParameterizedTest
  @ValueSource(strings = {"sim", "host"})
  void threeRanksLearnWhatOneDoes(String backend) {
    double[] weights = Main.train(backend, 3);

    assertThat(weights).containsExactly(Main.train(backend, 1), within(1e-12));
    for (int i = 0; i < weights.length; i++) {
      assertThat(weights[i] / weights[0])
          .isCloseTo(Training.TRUTH[i] / Training.TRUTH[0], within(0.1));
    }
  }
}
