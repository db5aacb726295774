package dev.muster.core.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.support.Fuzz;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Text is refused as an argument, or has in it the very id that it is read as. */
public class IdFuzzTest {
  /** Jazzer's way in. */
  public static void fuzzerTestOneInput(byte[] input) {
    var _ = isId(input);
  }

  @Test
  void damagedIds() {
    UniqueId id =
        UniqueId.withSecret("a secret of just thirty-two byte".getBytes(StandardCharsets.UTF_8));
    byte[] pasted = ("\ufeff '" + id.text() + "'\r\n").getBytes(StandardCharsets.UTF_8);
    Fuzz.run(List.of(id.bytes(), pasted), IdFuzzTest::isId);
  }

  private static boolean isId(byte[] input) {
    String text = new String(input, StandardCharsets.UTF_8);
    boolean asText = reads(text, () -> UniqueId.parse(text));
    return reads(text, () -> UniqueId.fromBytes(input)) || asText;
  }

  private static boolean reads(String text, Supplier<UniqueId> parser) {
    try {
      assertThat(text).containsIgnoringCase(parser.get().text());
      return true;
    } catch (MusterException refused) {
      assertThat(refused.code()).isEqualTo(Result.INVALID_ARGUMENT);
      return false;
    }
  }
}
