package dev.muster.platform;

import dev.muster.Internal;

/**
 * A rank's end of its link to one peer. Each block of a kernel has two FIFOs each way: one for
 * data, and one for offers. A FIFO lies in its receiver's memory, so ranks only write to each
 * other. Across hosts the far end is the proxy thread.
 *
 * <p>Each block has {@link #CONTROL_BYTES} of control words at each end, which start as zeros.
 * Their offsets are the constants here, which {@code steps.cu} repeats.
 *
 * @param peer the rank at the far end
 * @param in this end's control words
 * @param out the far end's
 * @param inData the slots that the peer fills, block after block
 * @param outData the slots that this rank fills
 * @param slots how many a data FIFO has: 2 or 4
 * @param stride the distance from one slot to the next
 * @param doorbells the peer's {@link StepList#DOORBELLS}, or 0 if its streams never wait on them
 * @param doorbell the number of the word that the peer sets among this rank's doorbells
 */
@Internal
public record Port(
    int peer,
    long in,
    long out,
    long inData,
    long outData,
    int slots,
    int stride,
    long doorbells,
    int doorbell) {
  /** The size of one block's control words. */
  public static final int CONTROL_BYTES = 512;

  /** The size of a message's header. */
  public static final int HEADER_BYTES = 64;

  /** In a header, and written last: the message's number from 1, above 32 bits for its size. */
  public static final int FLAG = 0;

  /** In a header: the two words of its call's signature. */
  public static final int SIGNATURE = 8;

  /** In an offer's header: where the receiver reaches the sender's two operands, or zeros. */
  public static final int OPERANDS = 24;

  /** Not 0 while the peer may be using this rank's memory in place. */
  public static final int IN_USE = 400;

  /** Not 0 once the peer has aborted, and so has taken back what it offered. */
  public static final int WITHDRAWN = 408;

  /** The two kinds of FIFO. */
  public enum Fifo {
    /** Chunks of operands. */
    DATA(0, 0),
    /** Headers alone, which tell a peer that a call has begun. */
    OFFERS(256, 8);

    private final int headers;
    private final int counts;

    Fifo(int headers, int counts) {
      this.headers = headers;
      this.counts = counts;
    }

    /** How many messages the peer has finished with. The peer writes it. */
    public int freed() {
      return 384 + counts;
    }

    /** How many messages this end has sent. */
    public int sent() {
      return 448 + counts;
    }

    /** How many messages this end has received. */
    public int received() {
      return 464 + counts;
    }

    /** What {@link #freed} held when this end last read it. */
    public int knownFreed() {
      return 480 + counts;
    }
  }

  /** How many messages a FIFO holds. */
  public int capacity(Fifo fifo) {
    return fifo == Fifo.DATA ? slots : 2;
  }

  /** The offset of a message's header among a block's control words. Messages count from 0. */
  public long header(Fifo fifo, long message) {
    return fifo.headers + (message & (capacity(fifo) - 1)) * HEADER_BYTES;
  }

  /** The offset of a message's slot. */
  public long slot(int block, long message) {
    return ((long) block * slots + (message & (slots - 1))) * stride;
  }

  /** The flag of a message of this size. */
  public static long flag(long message, long bytes) {
    return (message + 1) << 32 | bytes;
  }

  /** Whether a flag says that this message has come. */
  public static boolean announces(long flag, long message) {
    return (int) (flag >>> 32) == (int) (message + 1);
  }
}
