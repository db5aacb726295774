package dev.muster.core.wire;

import dev.muster.UniqueId;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;

/** Derives from an id what may be shown to others, by HMAC-SHA-256. */
public final class Secret {
  private static final int BLOCK_BYTES = 64;

  private final MessageDigest sha256;
  private final byte[] key;

  public Secret(UniqueId id) {
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
    // An id's text is longer than a block, so HMAC takes its hash as the key.
    key = sha256.digest(id.text().getBytes(StandardCharsets.US_ASCII));
  }

  /** 20 digits that name a node's sockets, which anyone on the host can list. */
  public String publicName(int leader) {
    return HexFormat.of().formatHex(sign("name " + leader, new byte[0]), 0, 10);
  }

  /** Another id, which all holders of this one can make and nobody else can. */
  public UniqueId derive(String purpose) {
    return UniqueId.withSecret(sign("id", purpose.getBytes(StandardCharsets.UTF_8)));
  }

  /** Not javax.crypto.Mac, whose start-up takes longer than a whole bring-up. */
  public byte[] sign(String role, byte[] nonce) {
    sha256.update(padded(0x36));
    sha256.update(role.getBytes(StandardCharsets.US_ASCII));
    byte[] inner = sha256.digest(nonce);
    sha256.update(padded(0x5c));
    return sha256.digest(inner);
  }

  boolean verify(String role, byte[] nonce, byte[] proof) {
    return MessageDigest.isEqual(sign(role, nonce), proof);
  }

  private byte[] padded(int pad) {
    byte[] block = Arrays.copyOf(key, BLOCK_BYTES);
    for (int i = 0; i < block.length; i++) {
      block[i] ^= (byte) pad;
    }
    return block;
  }
}
