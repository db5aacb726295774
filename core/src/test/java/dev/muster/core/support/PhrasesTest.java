package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PhrasesTest {
  @ParameterizedTest
  @CsvSource({"128, '126, 127'", "130, 127 and 2 more"})
  void aLongListIsCut(int numbers, String end) {
    assertThat(Phrases.list(IntStream.range(0, numbers).boxed().toList())).endsWith(end);
  }
}
