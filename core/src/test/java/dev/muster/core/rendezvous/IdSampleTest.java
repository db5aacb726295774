package dev.muster.core.rendezvous;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.UniqueId;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** An id of version 1, which must always read as this. */
class IdSampleTest {
  private static final String SAMPLE =
      "muster-1-000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f-91267e8a";

  @Test
  void theSampleIsTheIdOfItsSecret() {
    byte[] secret = new byte[32];
    for (int i = 0; i < secret.length; i++) {
      secret[i] = (byte) i;
    }
    UniqueId id = UniqueId.withSecret(secret);
    byte[] bytes = Arrays.copyOf(SAMPLE.getBytes(US_ASCII), 128);

    assertThat(id.text()).isEqualTo(SAMPLE);
    assertThat(id.bytes()).isEqualTo(bytes);
    assertThat(UniqueId.parse(SAMPLE)).isEqualTo(id);
    assertThat(UniqueId.fromBytes(bytes)).isEqualTo(id);
  }

  @Test
  void aLaterVersionIsRefusedAsSuch() {
    assertThatThrownBy(() -> UniqueId.parse(SAMPLE.replace("muster-1-", "muster-2-")))
        .hasMessageContaining("not of format version 1");
  }
}
