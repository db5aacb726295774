package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.core.support.Failures;
import dev.muster.platform.Memory;
import java.nio.ByteBuffer;

/**
 * One message of an exchange.
 *
 * @param rank the other end, as the communicator numbers it
 * @param address in host memory
 * @param signature what the two ends must agree on, beside the size
 */
public record Piece(int rank, long address, long bytes, int signature) {
  static final int HEADER_BYTES = Long.BYTES + Integer.BYTES;

  /** Pieces of up to this size travel with their header. */
  static final int SMALL_BYTES = 8192;

  boolean isSmall() {
    return bytes <= SMALL_BYTES;
  }

  /** The size of what travels first. */
  int headBytes() {
    return HEADER_BYTES + (isSmall() ? (int) bytes : 0);
  }

  /** Writes the header, and the piece too if it is small. */
  void writeHead(ByteBuffer head, Memory memory) {
    head.putLong(bytes).putInt(signature);
    if (isSmall() && bytes > 0) {
      head.put(memory.view(address, bytes).asByteBuffer());
    }
  }

  /** Holds the header at the start of a buffer to this piece. */
  void checkHead(ByteBuffer head, int receiver) {
    long sent = head.getLong(0);
    if (sent != bytes || head.getInt(Long.BYTES) != signature) {
      throw new MusterException(
          Failures.mismatch(
              "",
              sent != bytes
                  ? "rank "
                      + rank
                      + " sent "
                      + sent
                      + " bytes where rank "
                      + receiver
                      + " expected "
                      + bytes
                  : "rank "
                      + rank
                      + " and rank "
                      + receiver
                      + " differ in the operation that they call, or in its arguments",
              "Make the same calls in the same order on every rank."),
          null);
    }
  }

  /** Stores what came with the header. */
  void readHead(ByteBuffer head, Memory memory) {
    if (isSmall() && bytes > 0) {
      memory.view(address, bytes).asByteBuffer().put(0, head, HEADER_BYTES, (int) bytes);
    }
  }
}
