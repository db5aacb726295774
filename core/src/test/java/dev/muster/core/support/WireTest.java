package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Result;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WireTest {
  private static final byte[] MESSAGE =
      new WireWriter()
          .putInt(-7)
          .putLong(Long.MIN_VALUE)
          .putFlag(true)
          .putFlag(false)
          .putBytes(new byte[0])
          .putText("é".repeat(300))
          .putEnum(Result.TIMEOUT)
          .toBytes();

  @Test
  void whatIsWrittenIsRead() {
    assertThat(read(MESSAGE))
        .containsExactly(-7, Long.MIN_VALUE, true, false, 0, "é".repeat(300), Result.TIMEOUT);
  }

  @Test
  void aMessageThatIsCutAnywhereIsMalformed() {
    for (int length = 0; length < MESSAGE.length; length++) {
      byte[] cut = Arrays.copyOf(MESSAGE, length);
      assertThatThrownBy(() -> read(cut)).isInstanceOf(WireReader.Malformed.class);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, Integer.MAX_VALUE})
  void aLengthIsNotBelieved(int length) {
    WireReader in = new WireReader(new WireWriter().putInt(length).toBytes());

    assertThatThrownBy(in::getBytes).isInstanceOf(WireReader.Malformed.class);
  }

  @Test
  void anUnknownConstantIsMalformed() {
    WireReader in = new WireReader(new WireWriter().putText("LATER").toBytes());

    assertThatThrownBy(() -> in.getEnum(Result.values())).isInstanceOf(WireReader.Malformed.class);
  }

  @Test
  void aLongTextIsCutShort() {
    assertThat(new WireReader(new WireWriter().putText("x".repeat(5000)).toBytes()).getText())
        .hasSize(1000);
  }

  private static List<Object> read(byte[] bytes) {
    WireReader in = new WireReader(bytes);
    return List.of(
        in.getInt(),
        in.getLong(),
        in.getFlag(),
        in.getFlag(),
        in.getBytes().length,
        in.getText(),
        in.getEnum(Result.values()));
  }
}
