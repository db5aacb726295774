package dev.muster.core.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RootTest {
  @ParameterizedTest
  @CsvSource({"localhost:1, true", "127.0.1.1:2, true", "[::1]:3, true", "gpu1:65535, false"})
  void onlyLoopbackKeepsAJobOnItsHost(String text, boolean local) {
    assertThat(Root.parse(text)).hasToString(text).returns(local, Root::isLocal);
  }

  @ParameterizedTest
  @ValueSource(strings = {"gpu1:0", "gpu1:65536"})
  void aPortMustExist(String text) {
    assertThatThrownBy(() -> Root.parse(text)).hasMessageContaining("HOST:PORT");
  }
}
