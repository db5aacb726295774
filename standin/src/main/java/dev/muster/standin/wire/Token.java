package dev.muster.standin.wire;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A real descriptor that programs can pass round and close, and whose last close shows here. It is
 * one end of a pair of sockets.
 */
public final class Token implements AutoCloseable {
  private static final int MSG_PEEK_DONTWAIT = 0x2 | 0x40;
  private static final int MSGHDR_BYTES = 56;

  private final int ours;
  private final int theirs;
  private final String name;

  public Token() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment pair = arena.allocate(JAVA_INT, 2);
      WireLibc.SOCKETPAIR.call(
          ProgramListener.AF_UNIX, ProgramListener.SEQPACKET_CLOEXEC, 0, pair.address());
      ours = pair.getAtIndex(JAVA_INT, 0);
      theirs = pair.getAtIndex(JAVA_INT, 1);
    }
    name = nameOf(Path.of("/proc/self/fd/" + theirs));
  }

  /** What Linux calls the file behind an entry of /proc/PID/fd; empty if there is none. */
  public static String nameOf(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (IOException _) {
      return "";
    }
  }

  /** As {@link #nameOf} gives it in any process that has the descriptor. */
  public String name() {
    return name;
  }

  /** Hands the descriptor over, once. Returns its number there, or -1 if there was no room. */
  public int giveTo(ProgramChannel channel) {
    try {
      return (int) channel.ask(ProgramOrder.KEEP_DESCRIPTOR, theirs);
    } finally {
      WireLibc.CLOSE.attempt(theirs);
    }
  }

  /** Whether no process and no message has the descriptor any more. */
  public boolean isAbandoned() {
    try (Arena arena = Arena.ofConfined()) {
      long nothing = arena.allocate(MSGHDR_BYTES, Long.BYTES).address();
      return WireLibc.RECVMSG.attempt(ours, nothing, MSG_PEEK_DONTWAIT) == 0;
    }
  }

  @Override
  public void close() {
    WireLibc.CLOSE.attempt(ours);
  }
}
