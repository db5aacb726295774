package dev.muster.conformance.network;

import dev.muster.platform.Endpoint;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Optional;

/** A network written in Java, over the platform's TCP. Each message goes after its length. */
public class TcpInJava implements Network {
  private Platform platform;
  private String ip;

  @Override
  public String name() {
    return "InJava";
  }

  @Override
  public boolean start(Platform platform) {
    this.platform = platform;
    ip = platform.self().environment("JAVA_NETWORK_IP").orElse(null);
    return ip != null;
  }

  @Override
  public Listener listen() {
    Sockets sockets = platform.sockets();
    int socket = sockets.createTcp(false);
    sockets.bind(socket, new Endpoint.Inet(ip, 0));
    sockets.listen(socket, 1);
    return new Listener() {
      @Override
      public byte[] handle() {
        return sockets.localEndpoint(socket).toString().getBytes(StandardCharsets.UTF_8);
      }

      @Override
      public Optional<Receiver> accept() {
        int accepted = sockets.accept(socket);
        return accepted == Sockets.NONE ? Optional.empty() : Optional.of(new End(accepted));
      }

      @Override
      public void close() {
        platform.descriptors().close(socket);
      }
    };
  }

  @Override
  public Sender connect(byte[] handle) {
    String[] parts = new String(handle, StandardCharsets.UTF_8).split(":", -1);
    int socket = platform.sockets().createTcp(false);
    platform.sockets().connect(socket, new Endpoint.Inet(parts[0], Integer.parseInt(parts[1])));
    return new End(socket);
  }

  private final class End implements Sender, Receiver {
    private final int socket;
    private final ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);

    End(int socket) {
      this.socket = socket;
    }

    @Override
    public void send(ByteBuffer message) {
      if (length.hasRemaining()) {
        platform.sockets().send(socket, length.putInt(0, message.remaining()), Sockets.NONE);
      }
      if (!length.hasRemaining()) {
        platform.sockets().send(socket, message, Sockets.NONE);
      }
      if (!message.hasRemaining()) {
        length.clear();
      }
    }

    @Override
    public boolean receive(ByteBuffer message) throws IOException {
      boolean whole = fill(length) && fill(message.limit(length.getInt(0)));
      if (whole) {
        length.clear();
      }
      return whole;
    }

    private boolean fill(ByteBuffer buffer) throws IOException {
      if (platform.sockets().receive(socket, buffer).bytes() < 0) {
        throw new EOFException();
      }
      return !buffer.hasRemaining();
    }

    @Override
    public void close() {
      platform.descriptors().close(socket);
    }
  }
}
