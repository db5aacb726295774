package dev.muster.core.control;

import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.platform.Platform;

/**
 * The control words of all ranks, in host memory that each of them maps and that their devices can
 * reach. Methods give a word's offset; add {@link #address} or the device's address for the board.
 */
public final class Board {
  /**
   * Barriers take turns with two sets of words, so that each can be reset. Graphs have two more.
   */
  public static final int PHASES = 4;

  // Words that different parties write lie in different cache lines.
  private static final int PRESENCE = 64;
  private static final int STATUS = 128;
  private static final int DONE = 192;
  private static final int MEETING = 256;
  private static final int ARRIVALS = 320;
  private static final int SIGNALS = 384;
  private static final int SPOILT = STATUS + Long.BYTES;
  private static final int PAIR_COUNTS = 2;
  private static final int MAILBOX_WORDS = 2;
  private static final int LINE = 64;
  private static final int PAGE = 4096;

  private static final long ATTACHED = 1;
  private static final long GONE = 2;
  private static final long HALTED = 1;

  private final Platform platform;
  private final long address;
  private final int size;

  public Board(Platform platform, long address, int size) {
    this.platform = platform;
    this.address = address;
    this.size = size;
  }

  public static long bytes(int size) {
    return Math.ceilDiv(size * rowBytes(size), PAGE) * PAGE;
  }

  /** Prepares zeroed memory, before any other rank has it. */
  public Board create() {
    for (int rank = 0; rank < size; rank++) {
      platform.lifelines().create(address + row(rank));
    }
    return this;
  }

  public long address() {
    return address;
  }

  /** Not 0 once the rank's waits must give up. */
  public long status(int rank) {
    return row(rank) + STATUS;
  }

  /** The ticket of the rank's last finished kernel. */
  public long done(int rank) {
    return row(rank) + DONE;
  }

  /** A line of words for meetings on the host. */
  public long meeting(int rank) {
    return row(rank) + MEETING;
  }

  /** Counts the rank's arrivals at calls on its node. */
  public long arrivals(int rank) {
    return row(rank) + ARRIVALS;
  }

  /** One more than the rank for which this one has long been waiting in such a call, or 0. */
  long awaited(int rank) {
    return row(rank) + PRESENCE + Long.BYTES;
  }

  /** The word that {@code from} sets and {@code to} waits on. */
  public long signal(int to, int phase, int from) {
    return row(to) + SIGNALS + phase * setBytes(size) + (long) from * Long.BYTES;
  }

  /** The rank that sets a signal word. */
  public int setter(int to, long offset) {
    return (int) ((offset - signal(to, 0, 0)) % setBytes(size) / Long.BYTES);
  }

  /** How many calls with sends or receives a rank has begun with a peer. */
  long transfers(int rank, int peer) {
    return signal(rank, PHASES, peer);
  }

  /** How often a rank has come to meet one peer on the host. */
  public long pairMeetings(int rank, int peer) {
    return signal(rank, PHASES + 1, peer);
  }

  /** Two words that {@code from} fills and {@code to} empties. */
  public long mailbox(int to, int from) {
    return signal(to, PHASES + PAIR_COUNTS, MAILBOX_WORDS * from);
  }

  /** Shows all ranks that one is failing. Its user may then reuse memory that they are reading. */
  void spoil() {
    platform.words().store(address + SPOILT, 1);
  }

  boolean isSpoilt() {
    return platform.words().load(address + SPOILT) != 0;
  }

  /** Releases all of a rank's waits, for good. No kernel ever clears a word's high half. */
  public void halt(int rank) {
    platform.words().store(address + status(rank), HALTED);
    for (int phase = 0; phase < PHASES; phase++) {
      for (int from = 0; from < size; from++) {
        platform.words().storeInt(address + signal(rank, phase, from) + Integer.BYTES, 1);
      }
    }
  }

  /**
   * From here on the rank may hold peers' memory, and its death shows. Call on the control task.
   */
  public void attach(int rank, Patience patience, Owner owner) {
    patience.until(() -> platform.lifelines().tryHold(address + row(rank)));
    owner.push(() -> platform.lifelines().letGo(address + row(rank)));
    platform.words().store(presence(rank), ATTACHED);
    owner.push(() -> platform.words().store(presence(rank), GONE));
  }

  boolean hasDied(int rank) {
    boolean died = platform.lifelines().isAbandoned(address + row(rank));
    if (died) {
      platform.words().store(presence(rank), GONE);
    }
    return died;
  }

  /** Whether the rank may still have another's memory open. */
  public boolean isHolding(int rank) {
    return platform.words().load(presence(rank)) == ATTACHED && !hasDied(rank);
  }

  private long presence(int rank) {
    return address + row(rank) + PRESENCE;
  }

  private long row(int rank) {
    return rank * rowBytes(size);
  }

  private static long rowBytes(int size) {
    return SIGNALS + (PHASES + PAIR_COUNTS + MAILBOX_WORDS) * setBytes(size);
  }

  /**
   * A word for each rank, in whole lines, so that resetting one phase does not disturb the next.
   */
  private static long setBytes(int size) {
    return Math.ceilDiv((long) size * Long.BYTES, LINE) * LINE;
  }
}
