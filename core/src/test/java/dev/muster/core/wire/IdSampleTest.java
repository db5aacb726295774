package dev.muster.core.wire;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.UniqueId;
import dev.muster.platform.Endpoint;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ids of each version, which must always read as these. */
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
    assertThatThrownBy(() -> UniqueId.parse(SAMPLE.replace("muster-1-", "muster-3-")))
        .hasMessageContaining("not of format version 1 or 2");
  }

  @ParameterizedTest
  @CsvSource({"10.0.0.7, 0a000007", "fd00:0:0:0:0:0:0:1, fd000000000000000000000000000001"})
  void versionTwoHasAnAddressAfterTheSecret(String ip, String digits) {
    Endpoint.Inet address = new Endpoint.Inet(ip, 0xfedc);
    UniqueId id = UniqueId.parse(SAMPLE).at(address);

    assertThat(id.text()).startsWith("muster-2-" + SAMPLE.substring(9, 73) + digits + "fedc-");
    assertThat(UniqueId.fromBytes(id.bytes()).address()).contains(address);
    assertThat(UniqueId.parse(SAMPLE).address()).isEmpty();
  }
}
