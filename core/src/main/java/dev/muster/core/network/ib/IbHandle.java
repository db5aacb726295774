package dev.muster.core.network.ib;

import dev.muster.platform.Endpoint;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * How to reach a listener.
 *
 * @param token random; a caller shows it to prove that it was given this handle
 * @param endpoint where the listener waits for the caller's address
 * @param address the listener's own queue pair
 */
record IbHandle(ByteBuffer token, Endpoint.Inet endpoint, IbAddress address) {
  static final int TOKEN_BYTES = 16;

  /** What a caller sends: the token and its address. */
  static final int GREETING_BYTES = TOKEN_BYTES + IbAddress.BYTES;

  static IbHandle read(ByteBuffer in) {
    byte[] token = new byte[TOKEN_BYTES];
    IbAddress address = IbAddress.read(in.get(token));
    int port = in.getChar();
    byte[] ip = new byte[in.get()];
    in.get(ip);
    Endpoint.Inet endpoint = new Endpoint.Inet(new String(ip, StandardCharsets.US_ASCII), port);
    return new IbHandle(ByteBuffer.wrap(token), endpoint, address);
  }

  void write(ByteBuffer out) {
    byte[] ip = endpoint.ip().getBytes(StandardCharsets.US_ASCII);
    address.write(out.put(token.duplicate()));
    out.putChar((char) endpoint.port()).put((byte) ip.length).put(ip);
  }

  ByteBuffer greetingFrom(IbAddress caller) {
    return caller.write(ByteBuffer.allocate(GREETING_BYTES).put(token.duplicate())).flip();
  }
}
