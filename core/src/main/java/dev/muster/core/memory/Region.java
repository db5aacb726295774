package dev.muster.core.memory;

import dev.muster.core.support.SharedList;
import org.jspecify.annotations.Nullable;

/**
 * A range of memory that Muster has made, and the operations that use it. Any communicator of the
 * process may use it, so it outlives its close until all of their operations have ended.
 */
public final class Region {
  /** The ticket of an operation that is being enqueued, or that a graph may run at any time. */
  public static final long FOR_EVER = Long.MAX_VALUE - 1;

  /** One communicator's use of the region. Only the thread in a call on that changes it. */
  public final class Use {
    private final Tickets user;
    private volatile long until;

    private long lastTicket;

    // The range that unfinished operations write, and the last one's ticket.
    private long writtenFrom;
    private long writtenTo;
    private long writtenUntil;

    private Use(Tickets user) {
      this.user = user;
    }

    /**
     * Keeps the memory, and says whether it is still open. Each side writes its own flag and then
     * reads the other's, so a close either sees this use or is seen by it.
     */
    public boolean hold() {
      until = FOR_EVER;
      return !closed;
    }

    /** Notes that the operation writes a range, and that all up to {@code succeeded} is good. */
    public void write(long start, long length, long succeeded) {
      if (uses.get().size() > 1) {
        overwrite(start, length, this);
      }
      boolean fresh = writtenUntil <= succeeded;
      writtenFrom = fresh ? start : Math.min(writtenFrom, start);
      writtenTo = fresh ? start + length : Math.max(writtenTo, start + length);
      writtenUntil = FOR_EVER;
    }

    /** Says with which ticket the use ends, and with which what it has written is good. */
    public void release(long ticket, long goodAt) {
      lastTicket = Math.max(lastTicket, ticket);
      if (writtenUntil == FOR_EVER && lastTicket != FOR_EVER) {
        writtenUntil = goodAt;
      }
      until = lastTicket;
    }

    /** Undoes {@link #hold}, for a call that has changed nothing. */
    public void cancel() {
      until = lastTicket;
    }

    private boolean overlaps(long start, long length) {
      return Math.max(start, writtenFrom) < Math.min(start + length, writtenTo);
    }
  }

  private final long address;
  private final long bytes;
  private final SharedList<Use> uses = new SharedList<>();
  private volatile boolean closed;
  private volatile boolean releasing;

  Region(long address, long bytes) {
    this.address = address;
    this.bytes = bytes;
  }

  public long address() {
    return address;
  }

  long end() {
    return address + Math.max(1, bytes);
  }

  public boolean holds(long start, long length) {
    return start >= address && length <= bytes - (start - address);
  }

  /** The use of a communicator, for the thread that is in a call on it. */
  public Use useBy(Tickets user) {
    // A communicator that has closed has ended for ever.
    uses.get().stream().filter(use -> use.user.ended() > FOR_EVER).forEach(uses::remove);
    for (Use use : uses.get()) {
      if (use.user.equals(user)) {
        return use;
      }
    }
    Use use = new Use(user);
    uses.add(use);
    return use;
  }

  /** Refuses the region to further operations. */
  public void close() {
    closed = true;
  }

  public boolean isClosed() {
    return closed;
  }

  void beginRelease() {
    releasing = true;
  }

  /** Whether its memory may be gone already, and its addresses given out again. */
  public boolean isReleasing() {
    return releasing;
  }

  /** Whether it is closed, and no operation can touch it any more. */
  public boolean isUnused() {
    return closed && uses.get().stream().allMatch(use -> use.until <= use.user.ended());
  }

  /** Throws the failure of an operation that was to write part of a range. */
  public void requireIntact(long start, long length) {
    for (Use use : uses.get()) {
      if (use.overlaps(start, length)) {
        use.user.requireSuccess(use.writtenUntil);
      }
    }
  }

  /** Notes that the program is about to write a range, or throws if a failed operation yet may. */
  public void overwrite(long start, long length) {
    overwrite(start, length, null);
  }

  private void overwrite(long start, long length, @Nullable Use except) {
    for (Use use : uses.get()) {
      if (use == except) {
        continue;
      }
      if (use.user.mayStillWrite() && use.overlaps(start, length)) {
        use.user.requireSuccess(use.writtenUntil);
      } else if (start <= use.writtenFrom) {
        use.writtenFrom = Math.max(use.writtenFrom, start + length);
      } else if (start + length >= use.writtenTo) {
        use.writtenTo = Math.min(use.writtenTo, start);
      }
    }
  }
}
