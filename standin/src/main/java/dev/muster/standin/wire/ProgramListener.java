package dev.muster.standin.wire;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.muster.platform.Errno;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A simulated machine's socket in one network namespace. Its name is abstract, so nothing is ever
 * left behind.
 */
public final class ProgramListener implements AutoCloseable {
  /** The variable that gives programs the socket's name. */
  public static final String VARIABLE = "MUSTER_STANDIN";

  static final int AF_UNIX = 1;
  static final int SEQPACKET_CLOEXEC = 5 | 0x80000;
  private static final int SOCK_CLOEXEC = 0x80000;
  private static final int SO_PEERCRED = 17;
  private static final int CREDENTIALS_BYTES = 12;
  private static final long RETRY_NANOS = 10_000_000;
  private static final int BACKLOG = 4096;

  private final int socket;
  private final int user = WireLibc.GETEUID.attempt();

  /** Takes over a socket that listens already. */
  public ProgramListener(int socket) {
    this.socket = socket;
  }

  /** Listens in this process's namespace. */
  public ProgramListener(String name) {
    this(WireLibc.SOCKET.call(AF_UNIX, SEQPACKET_CLOEXEC, 0));
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = arena.allocate(4L + name.length(), 2);
      address.set(JAVA_SHORT, 0, (short) AF_UNIX);
      address.setString(3, name);
      WireLibc.BIND.call(socket, address.address(), 3L + name.length());
      WireLibc.LISTEN.call(socket, BACKLOG);
    }
  }

  /** Waits for a connection from a process of this user; null after {@link #stop}. */
  public @Nullable ProgramChannel accept() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment peer = arena.allocate(CREDENTIALS_BYTES, Integer.BYTES);
      MemorySegment size = arena.allocateFrom(JAVA_INT, CREDENTIALS_BYTES);
      while (true) {
        int accepted = WireLibc.ACCEPT4.attempt(socket, 0, 0, SOCK_CLOEXEC);
        if (accepted == -Errno.EINVAL.code()) {
          return null;
        } else if (accepted < 0) {
          // Out of descriptors or memory, until some connection closes.
          LockSupport.parkNanos(RETRY_NANOS);
          continue;
        }
        WireLibc.GETSOCKOPT.call(
            accepted, ProgramChannel.SOL_SOCKET, SO_PEERCRED, peer.address(), size.address());
        if (peer.get(JAVA_INT, Integer.BYTES) == user) {
          return new ProgramChannel(accepted, peer.get(JAVA_INT, 0));
        }
        WireLibc.CLOSE.attempt(accepted);
      }
    }
  }

  /** Ends a wait in {@link #accept}. */
  public void stop() {
    WireLibc.SHUTDOWN.attempt(socket, ProgramChannel.SHUT_RDWR);
  }

  @Override
  public void close() {
    WireLibc.CLOSE.attempt(socket);
  }
}
