package dev.muster.core.network;

import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Endpoint;
import java.nio.ByteBuffer;

/**
 * Where a rank waits for one peer's connection. The nonce is used once, so neither the caller's
 * proof nor the answer is of use to one who overhears it.
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record Invitation(Endpoint.Inet at, byte[] nonce) {
  static final int NONCE_BYTES = 16;
  static final int HELLO_BYTES = Integer.BYTES + Signer.PROOF_BYTES;

  static Invitation of(byte[] bytes) {
    WireReader reader = new WireReader(bytes);
    return new Invitation(new Endpoint.Inet(reader.getText(), reader.getInt()), reader.getBytes());
  }

  byte[] toBytes() {
    return new WireWriter().putText(at.ip()).putInt(at.port()).putBytes(nonce).toBytes();
  }

  byte[] hello(Signer signer, int caller) {
    return ByteBuffer.allocate(HELLO_BYTES)
        .putInt(caller)
        .put(signer.sign("data caller", nonce))
        .array();
  }

  byte[] answer(Signer signer) {
    return signer.sign("data listener", nonce);
  }
}
