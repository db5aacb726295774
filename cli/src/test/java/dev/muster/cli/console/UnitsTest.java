package dev.muster.cli.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class UnitsTest {
  @ParameterizedTest
  @CsvSource({"128,128", "64K,65536", "1m,1048576", "4GiB,4294967296", "1.5 KB,1536", "12B,12"})
  void readsSizes(String text, long bytes) {
    assertThat(new Units.Size().convert(text)).isEqualTo(bytes);
    assertThat(new Units.Size().convert(Units.format(bytes))).isEqualTo(bytes);
  }

  @ParameterizedTest
  @CsvSource({
    "500ms,PT0.5S",
    "5s,PT5S",
    "2m,PT2M",
    "0.25,PT0.25S",
    "7us,PT0.000007S",
    "100,PT100S"
  })
  void readsTimes(String text, Duration time) {
    assertThat(new Units.Time().convert(text)).isEqualTo(time);
    assertThat(new Units.Time().convert(Units.exactly(time))).isEqualTo(time);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-1", "1X", "K", "1e3", "9999999999999999999", "0.0000000001"})
  void refusesTheRest(String text) {
    assertThatThrownBy(() -> new Units.Size().convert(text))
        .isInstanceOf(TypeConversionException.class);
    assertThatThrownBy(() -> new Units.Time().convert(text))
        .isInstanceOf(TypeConversionException.class);
  }
}
