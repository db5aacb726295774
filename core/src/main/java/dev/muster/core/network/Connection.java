package dev.muster.core.network;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Memory;
import dev.muster.platform.PlatformException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** The pieces on their way to and from one peer, over one TCP connection. */
final class Connection {
  /** A buffer cannot span 2 GiB. */
  private static final long WINDOW_BYTES = 1 << 30;

  /** One direction. The piece in front goes as its head, and then as windows onto its memory. */
  private static final class Lane {
    final Deque<Piece> pieces = new ArrayDeque<>(2);
    ByteBuffer part = ByteBuffer.allocate(0);
    boolean begun;
    boolean atHead;
    long covered;

    boolean isBusy() {
      return part.hasRemaining() || !pieces.isEmpty();
    }

    /** Moves on from a part that is complete, and says whether there is another. */
    boolean next(Memory memory) {
      if (begun) {
        Piece piece = pieces.getFirst();
        if (covered < piece.bytes()) {
          long bytes = Math.min(WINDOW_BYTES, piece.bytes() - covered);
          part = memory.view(piece.address() + covered, bytes).asByteBuffer();
          covered += bytes;
          atHead = false;
          return true;
        }
        pieces.removeFirst();
      }
      begun = !pieces.isEmpty();
      if (begun) {
        Piece piece = pieces.getFirst();
        part = ByteBuffer.allocate(piece.headBytes());
        covered = piece.isSmall() ? piece.bytes() : 0;
        atHead = true;
      }
      return begun;
    }
  }

  private final int rank;
  private final int peer;
  private final Memory memory;
  private final Lane out = new Lane();
  private final Lane in = new Lane();
  private @Nullable Plug plug;

  Connection(int rank, int peer, Memory memory) {
    this.rank = rank;
    this.peer = peer;
    this.memory = memory;
  }

  int peer() {
    return peer;
  }

  boolean isBusy() {
    return out.isBusy() || in.isBusy();
  }

  /** Gives it its socket, and what to send before any piece. */
  void attach(Plug made, byte[] greeting) {
    plug = made;
    out.part = ByteBuffer.wrap(greeting);
  }

  void queueSend(Piece piece) {
    out.pieces.add(piece);
  }

  void queueReceive(Piece piece) {
    in.pieces.add(piece);
  }

  void watch(Watch watch) {
    if (plug != null) {
      watch.add(plug, in.isBusy(), out.isBusy());
    }
  }

  /** Sends what fits without asking first, which is all that most exchanges need. */
  void start() {
    try {
      var _ = plug != null && send(plug);
    } catch (PlatformException e) {
      throw Broken.or(e, peer);
    }
  }

  /** Says whether any bytes moved. */
  boolean advance(Watch watch) {
    Plug made = plug;
    int ready = made == null ? 0 : watch.ready(made);
    if (made == null || ready == 0) {
      return false;
    }
    try {
      // What has come may show a mismatch, which is then why the peer has gone.
      boolean received = (ready & Descriptors.READABLE) != 0 && receive(made);
      return send(made) || received;
    } catch (PlatformException e) {
      throw Broken.or(e, peer);
    }
  }

  private boolean send(Plug made) {
    boolean moved = false;
    do {
      if (out.part.hasRemaining()) {
        moved |= made.send(out.part) > 0;
      }
      if (out.part.hasRemaining() || !out.next(memory)) {
        return moved;
      }
      if (out.atHead) {
        out.pieces.getFirst().writeHead(out.part, memory);
        out.part.flip();
      }
    } while (true);
  }

  private boolean receive(Plug made) {
    boolean moved = false;
    while (in.part.hasRemaining() || in.next(memory)) {
      int count = made.receive(in.part);
      if (count < 0) {
        throw new Broken(peer, "it closed the connection");
      }
      moved |= count > 0;
      if (in.atHead && in.part.position() >= Piece.HEADER_BYTES) {
        in.pieces.getFirst().checkHead(in.part, rank);
      }
      if (in.part.hasRemaining()) {
        break;
      } else if (in.atHead) {
        in.pieces.getFirst().readHead(in.part, memory);
      }
    }
    return moved;
  }
}
