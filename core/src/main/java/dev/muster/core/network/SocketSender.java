package dev.muster.core.network;

import dev.muster.core.wire.Channel;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Network;
import dev.muster.platform.PlatformException;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends each message after its length, once the other end has proved itself. */
final class SocketSender implements Network.Sender {
  /** A message of up to this size is copied behind its length, to spare a call. */
  static final int SMALL_BYTES = 8 << 10;

  /** A listener that is crowded by strangers may drop its peer too. */
  private static final int ATTEMPTS = 16;

  private final SocketNetwork network;
  private final Endpoint.Inet at;
  private final byte[] nonce;
  private final ByteBuffer proof;
  private final ByteBuffer answer = ByteBuffer.allocate(SocketNetwork.PROOF_BYTES);
  private final ByteBuffer head = ByteBuffer.allocate(Integer.BYTES + SMALL_BYTES);
  private SocketNetwork.@Nullable Socket socket;
  private int attempts;
  private boolean proved;
  private boolean inMessage;

  SocketSender(SocketNetwork network, Endpoint.Inet at, byte[] nonce) {
    this.network = network;
    this.at = at;
    this.nonce = nonce;
    this.proof = ByteBuffer.wrap(network.proof(true, nonce));
  }

  @Override
  public void send(ByteBuffer message) throws IOException {
    if (!proved && !connect()) {
      return;
    }
    SocketNetwork.Socket open = Objects.requireNonNull(socket);
    boolean small = message.limit() <= SMALL_BYTES;
    if (!inMessage) {
      head.clear().putInt(message.limit());
      (small ? head.put(message.duplicate()) : head).flip();
      inMessage = true;
    }
    if (open.send(head) && (small || open.send(message))) {
      message.position(message.limit());
      inMessage = false;
    }
  }

  @Override
  public void close() {
    if (socket != null) {
      socket.close();
    }
  }

  private boolean connect() throws IOException {
    try {
      if (socket == null) {
        proof.rewind();
        answer.clear();
        socket = network.open(at);
        network.sockets().connect(socket.descriptor, at);
      }
      if (socket.send(proof)) {
        socket.receive(answer);
      }
    } catch (EOFException | PlatformException e) {
      boolean passes =
          !(e instanceof PlatformException call)
              || Stream.of(Errno.EAGAIN, Errno.EINTR, Errno.ECONNRESET, Errno.EPIPE)
                  .anyMatch(call::is);
      if (passes && ++attempts < ATTEMPTS) {
        close();
        socket = null;
        return false;
      } else if (e instanceof PlatformException call && !Channel.isRemote(call)) {
        throw call;
      }
      throw new IOException("at " + at + ", " + e.getMessage(), e);
    }
    proved = !answer.hasRemaining();
    if (proved && !MessageDigest.isEqual(network.proof(false, nonce), answer.array())) {
      throw new IOException("what answered at " + at + " does not hold the id");
    } else if (proved) {
      socket.trust();
    }
    return proved;
  }
}
