package dev.muster.core.network;

import dev.muster.platform.Network;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Receives what a {@link SocketSender} sends. */
final class SocketReceiver implements Network.Receiver {
  private final SocketNetwork.Socket socket;
  private final ByteBuffer proof;

  /** What has come and has not been taken. A small message arrives here with its length. */
  private final ByteBuffer ahead =
      ByteBuffer.allocate(Integer.BYTES + SocketSender.SMALL_BYTES).flip();

  private boolean inMessage;

  SocketReceiver(SocketNetwork.Socket socket, byte[] proof) {
    this.socket = socket;
    this.proof = ByteBuffer.wrap(proof);
  }

  @Override
  public boolean receive(ByteBuffer message) throws IOException {
    if (!socket.send(proof) || (!inMessage && !begin(message))) {
      return false;
    }
    int taken = Math.min(ahead.remaining(), message.remaining());
    message
        .put(message.position(), ahead, ahead.position(), taken)
        .position(message.position() + taken);
    ahead.position(ahead.position() + taken);
    socket.receive(message);
    inMessage = message.hasRemaining();
    return !inMessage;
  }

  @Override
  public void close() {
    socket.close();
  }

  /** Says whether the length has come, and limits the buffer to it. */
  private boolean begin(ByteBuffer message) throws IOException {
    if (ahead.remaining() < Integer.BYTES) {
      try {
        socket.receive(ahead.compact());
      } finally {
        ahead.flip();
      }
    }
    if (ahead.remaining() < Integer.BYTES) {
      return false;
    }
    int length = ahead.getInt();
    if (length < 0 || length > message.limit()) {
      throw new IOException("it sent a message of " + length + " bytes");
    }
    message.limit(length);
    return true;
  }
}
