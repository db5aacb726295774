package dev.muster.platform;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * A network written in Java. You may implement it and the interfaces inside it. An {@link
 * IOException} fails the job. Provide one through {@link java.util.ServiceLoader}; it is tried
 * after NCCL's plugin and before TCP, or alone if {@code NCCL_NET} names it.
 *
 * <p>A process has one instance, which several threads may call at once. Each listener and
 * connection is used by one thread. No method should wait for a peer: Muster asks again. One that
 * blocks cannot defeat a deadline, but costs its thread.
 */
public interface Network {
  /** The longest handle. */
  int MAX_HANDLE_BYTES = 127;

  /** Waits for one connection. Closing it leaves that connection open. */
  interface Listener extends Closeable {
    /** What {@link Network#connect} needs to reach it. Only the peer is given this. */
    byte[] handle();

    /** The receiving end, once the peer has connected. */
    Optional<Receiver> accept() throws IOException;
  }

  /** Where messages enter a connection. They have at most 256 KiB, and arrive in order. */
  interface Sender extends Closeable {
    /**
     * Sends some of a message and moves its position past that. The same buffer is offered until it
     * has none remaining, and by then its bytes must be on their way without further calls.
     */
    void send(ByteBuffer message) throws IOException;
  }

  /** Where they leave it. */
  interface Receiver extends Closeable {
    /**
     * Puts what has come of the next message into a buffer, and says whether that message is now
     * whole. The same buffer is offered until it is.
     */
    boolean receive(ByteBuffer message) throws IOException;
  }

  /** Its name, which is the same on every host. */
  String name();

  /**
   * Starts it, once and before any other call but {@link #name}, and says whether it can be used.
   */
  boolean start(Platform platform) throws IOException;

  /** Makes a listener. */
  Listener listen() throws IOException;

  /** Begins to connect to a listener. The sender takes no bytes until it has. */
  Sender connect(byte[] handle) throws IOException;
}
