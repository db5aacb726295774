package dev.muster.core.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.UniqueId;
import java.nio.charset.StandardCharsets;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;

class SecretTest {
  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);
  private static final byte[] NONCE = {1, 2, 3};

  @Test
  void aProofIsTheJdksHmacOfRoleAndNonce() throws Exception {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(ID.text().getBytes(StandardCharsets.US_ASCII), "HmacSHA256"));
    mac.update("host".getBytes(StandardCharsets.US_ASCII));

    assertThat(new Secret(ID).sign("host", NONCE)).isEqualTo(mac.doFinal(NONCE));
  }

  @Test
  void aProofHoldsOnlyForItsRoleAndNonce() {
    Secret secret = new Secret(ID);
    byte[] proof = secret.sign("host", NONCE);

    assertThat(secret.verify("host", NONCE, proof)).isTrue();
    assertThat(secret.verify("guest", NONCE, proof)).isFalse();
    assertThat(secret.verify("host", new byte[3], proof)).isFalse();
  }
}
