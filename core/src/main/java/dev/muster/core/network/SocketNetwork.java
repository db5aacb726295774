package dev.muster.core.network;

import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WireReader;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Secret;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The built-in network, for one rank: a TCP connection for each direction that is used. Both ends
 * of one prove that they hold the job's id. One thread uses it.
 */
final class SocketNetwork implements Network {
  static final String NAME = "Socket";

  static final int PROOF_BYTES = 32;
  static final int NONCE_BYTES = 16;

  private static final long BLIND_PAUSE_NANOS = 1_000_000;

  private final Platform platform;
  private final Secret secret;
  private final String ip;
  private final Runnable moved;

  /** The sockets that had nothing to give or no room, and are left alone until that changes. */
  private final List<Socket> blocked = new ArrayList<>();

  /** An open socket. It makes no call that it knows to be in vain. */
  final class Socket {
    final int descriptor;
    private int awaited;
    private boolean trusted;
    private boolean closed;

    Socket(int descriptor) {
      this.descriptor = descriptor;
    }

    /** The other end has proved itself, so its bytes now count as the job's progress. */
    void trust() {
      trusted = true;
    }

    /** Says whether all of the bytes have now been sent. */
    boolean send(ByteBuffer bytes) {
      if (awaited == 0 && bytes.hasRemaining()) {
        note(
            Retry.get(() -> platform.sockets().send(descriptor, bytes, Sockets.NONE)),
            bytes,
            Descriptors.WRITABLE);
      }
      return !bytes.hasRemaining();
    }

    /** Takes what has come. */
    void receive(ByteBuffer into) throws EOFException {
      if (awaited == 0 && into.hasRemaining()) {
        int count = Retry.get(() -> platform.sockets().receive(descriptor, into)).bytes();
        if (count < 0) {
          throw new EOFException("it closed the connection");
        }
        note(count, into, Descriptors.READABLE);
      }
    }

    /** The next connection of a listener. */
    Optional<Socket> accept() {
      int accepted =
          awaited != 0 ? Sockets.NONE : Retry.get(() -> platform.sockets().accept(descriptor));
      if (accepted == Sockets.NONE) {
        block(Descriptors.READABLE);
      }
      return accepted == Sockets.NONE ? Optional.empty() : Optional.of(new Socket(accepted));
    }

    void close() {
      if (!closed) {
        closed = true;
        blocked.remove(this);
        platform.descriptors().close(descriptor);
      }
    }

    private void note(int count, ByteBuffer buffer, int event) {
      if (count > 0 && trusted) {
        moved.run();
      }
      if (buffer.hasRemaining()) {
        block(event);
      }
    }

    private void block(int event) {
      if (awaited == 0) {
        awaited = event;
        blocked.add(this);
      }
    }
  }

  /** {@code moved} is told whenever a socket has moved bytes. */
  SocketNetwork(Platform platform, Secret secret, String ip, Runnable moved) {
    this.platform = platform;
    this.secret = secret;
    this.ip = ip;
    this.moved = moved;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean start(Platform unused) {
    return true;
  }

  @Override
  public Listener listen() {
    return new SocketListener(this, new Endpoint.Inet(ip, 0), platform.self().random(NONCE_BYTES));
  }

  @Override
  public Sender connect(byte[] handle) {
    WireReader in = new WireReader(handle);
    return new SocketSender(this, new Endpoint.Inet(in.getText(), in.getInt()), in.getBytes());
  }

  /** Waits until a socket can move bytes, for at most this long. */
  void await(long nanos) {
    if (blocked.isEmpty()) {
      Interrupts.sleep(platform.tasks(), nanos);
      return;
    }
    int[] descriptors = new int[blocked.size()];
    int[] ready = new int[descriptors.length];
    for (int i = 0; i < descriptors.length; i++) {
      descriptors[i] = blocked.get(i).descriptor;
      ready[i] = blocked.get(i).awaited;
    }
    try {
      ready = platform.descriptors().poll(descriptors, ready, nanos);
    } catch (PlatformException e) {
      // No call blocks, so trying them all after a pause does as well.
      Interrupts.sleep(platform.tasks(), BLIND_PAUSE_NANOS);
    }
    for (int i = descriptors.length - 1; i >= 0; i--) {
      if (ready[i] != 0) {
        blocked.remove(i).awaited = 0;
      }
    }
  }

  Sockets sockets() {
    return platform.sockets();
  }

  Socket open(Endpoint.Inet at) {
    return new Socket(platform.sockets().createTcp(at.isIpv6()));
  }

  /** A nonce is used once, so neither end's proof is of use to one who overhears it. */
  byte[] proof(boolean ofSender, byte[] nonce) {
    return secret.sign(ofSender ? "data caller" : "data listener", nonce);
  }
}
