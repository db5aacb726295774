package dev.muster.standin.wire;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One connection from a program. One thread uses it at a time, but any may {@link #hangUp}. */
public final class ProgramChannel implements AutoCloseable {
  /** The words of an order. */
  public static final int ORDER_WORDS = 4;

  /** In place of a descriptor: none. */
  public static final int NONE = -1;

  static final int SOL_SOCKET = 1;
  static final int SHUT_RDWR = 2;
  private static final int SCM_RIGHTS = 1;
  private static final int MSG_NOSIGNAL = 0x4000;
  private static final int MSG_CMSG_CLOEXEC = 0x4000_0000;

  // One block holds a msghdr, its iovec, a cmsghdr with one descriptor, and the packet.
  private static final int HEADER_VECTOR = 16;
  private static final int HEADER_VECTORS = 24;
  private static final int HEADER_CONTROL = 32;
  private static final int HEADER_CONTROL_BYTES = 40;
  private static final int VECTOR = 56;
  private static final int CONTROL = 72;
  private static final int CONTROL_BYTES = 20;
  private static final int CONTROL_DESCRIPTOR = CONTROL + 16;
  private static final int PACKET = 96;
  private static final int PACKET_BYTES =
      Long.BYTES * (1 + ProgramMessage.WORDS + ProgramMessage.FRAMES);

  /** The program's end has closed, as it does when its process ends. */
  public static final class Closed extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Closed() {
      super("the process has ended", null, false, false);
    }
  }

  private final int socket;
  private final int pid;
  private final MemorySegment block = Arena.ofAuto().allocate(PACKET + PACKET_BYTES, Long.BYTES);
  private boolean closed;

  ProgramChannel(int socket, int pid) {
    this.socket = socket;
    this.pid = pid;
    block.set(JAVA_LONG, HEADER_VECTOR, block.address() + VECTOR);
    block.set(JAVA_LONG, HEADER_VECTORS, 1);
    block.set(JAVA_LONG, HEADER_CONTROL, block.address() + CONTROL);
    block.set(JAVA_LONG, VECTOR, block.address() + PACKET);
  }

  /** The process at the other end. */
  public int pid() {
    return pid;
  }

  /** Waits for the next message; null once the other end has closed. */
  public @Nullable ProgramMessage receive() {
    int bytes = transfer(WireLibc.RECVMSG, PACKET_BYTES, CONTROL_BYTES, MSG_CMSG_CLOEXEC);
    if (bytes < Long.BYTES * (1 + ProgramMessage.WORDS)) {
      return null;
    }
    return new ProgramMessage(
        block.asSlice(PACKET, bytes & -Long.BYTES).toArray(JAVA_LONG),
        block.get(JAVA_LONG, HEADER_CONTROL_BYTES) == 0
            ? NONE
            : block.get(JAVA_INT, CONTROL_DESCRIPTOR));
  }

  /** Sends an order, with a copy of a descriptor unless that is {@link #NONE}. */
  public void send(ProgramOrder order, int descriptor, long... words) {
    block.set(JAVA_LONG, PACKET, order.number());
    MemorySegment.copy(words, 0, block, JAVA_LONG, PACKET + Long.BYTES, words.length);
    block.set(JAVA_LONG, CONTROL, CONTROL_BYTES);
    block.set(JAVA_INT, CONTROL + 8, SOL_SOCKET);
    block.set(JAVA_INT, CONTROL + 12, SCM_RIGHTS);
    block.set(JAVA_INT, CONTROL_DESCRIPTOR, descriptor);
    int control = descriptor == NONE ? 0 : CONTROL_BYTES;
    if (transfer(WireLibc.SENDMSG, Long.BYTES * (1 + ORDER_WORDS), control, MSG_NOSIGNAL) < 0) {
      throw new Closed();
    }
  }

  /** Ends the call in progress. */
  public void reply(long result) {
    send(ProgramOrder.RETURN, NONE, result);
  }

  /** Has the program carry out an order that makes no call, and returns its result. */
  public long ask(ProgramOrder order, int descriptor, long... words) {
    send(order, descriptor, words);
    ProgramMessage done = receive();
    if (done == null || !done.is(Notice.DONE)) {
      throw new Closed();
    }
    return done.word(0);
  }

  /** Ends both directions, which also ends a wait in {@link #receive}. */
  public synchronized void hangUp() {
    if (!closed) {
      WireLibc.SHUTDOWN.attempt(socket, SHUT_RDWR);
    }
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      WireLibc.CLOSE.attempt(socket);
    }
  }

  private int transfer(WireLibc function, int bytes, int controlBytes, int flags) {
    block.set(JAVA_LONG, VECTOR + Long.BYTES, bytes);
    block.set(JAVA_LONG, HEADER_CONTROL_BYTES, controlBytes);
    return function.attempt(socket, block.address(), flags);
  }

  /** Sends an order from any thread, while another receives. It drops one that cannot be sent. */
  public synchronized void post(ProgramOrder order, long word) {
    if (!closed) {
      try {
        new ProgramChannel(socket, pid).send(order, NONE, word);
      } catch (Closed _) {
        // Whoever receives learns of that too.
      }
    }
  }
}
