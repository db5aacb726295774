package dev.muster.cli.job;

import dev.muster.UniqueId;
import java.security.SecureRandom;

/** Makes ids without opening a backend, so on any system. */
public final class Ids {
  private Ids() {}

  /** A new id. */
  public static UniqueId random() {
    byte[] secret = new byte[UniqueId.SECRET_BYTES];
    new SecureRandom().nextBytes(secret);
    return UniqueId.withSecret(secret);
  }
}
