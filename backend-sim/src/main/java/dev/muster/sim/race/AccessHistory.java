package dev.muster.sim.race;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The last write to each byte of one piece of memory, the reads since, and its words' releases. */
public final class AccessHistory {
  /** What an access does. */
  public enum Kind {
    /** It reads. */
    READ,
    /** It writes. */
    WRITE,
    /** It copies to the host, which is how a program polls for another context's {@link #STORE}. */
    DOWNLOAD,
    /** A user's kernel or copy writes. If that is a single word, it may be a flag, and releases. */
    STORE,
    /** A collective was to write, and has been aborted. */
    ABORTED_WRITE
  }

  private static final int WORD = 8;

  /** When an access was made. */
  record Stamp(int component, int epoch) {}

  private record Access(Kind kind, boolean isWord, Stamp stamp, Accessor by) {
    boolean isFlag() {
      return kind == Kind.STORE && isWord;
    }

    /**
     * Work that was enqueued before the abort is spared, since the program could not take it back.
     */
    boolean goesOnOver(Access write) {
      return write.kind == Kind.ABORTED_WRITE && by.nanos() >= write.by.nanos();
    }

    boolean polls(Access write) {
      return kind == Kind.DOWNLOAD && write.isFlag() && !by.context().equals(write.by.context());
    }
  }

  /** Bytes that have the same history, from the cell's key to {@code end}. */
  private record Cell(long end, @Nullable Access write, List<Access> reads) {}

  private final TreeMap<Long, Cell> cells = new TreeMap<>();
  private final Map<Long, int[]> releases = new HashMap<>();

  private final boolean unseenHost;

  /**
   * With {@code unseenHost}, a real process reads and writes the words behind the simulator's back,
   * so the host is taken to learn of every signal there, and to have given every one.
   */
  public AccessHistory(boolean unseenHost) {
    this.unseenHost = unseenHost;
  }

  /** Notes an access, and reports each earlier one that it races with. */
  public void add(Timeline timeline, Kind kind, long offset, long bytes) {
    if (bytes == 0) {
      return;
    }
    Access now = new Access(kind, bytes <= WORD, timeline.stamp(), timeline.accessor());
    long end = offset + bytes;
    split(offset);
    split(end);
    if (kind == Kind.READ || kind == Kind.DOWNLOAD) {
      read(timeline, now, offset, end);
    } else {
      write(timeline, now, offset, end);
    }
  }

  /** Puts all that a timeline has done before whatever follows a later acquire of this word. */
  public void release(Timeline timeline, long offset) {
    releases.merge(offset & -WORD, timeline.publish(), Timeline::merge);
    if (unseenHost) {
      timeline.detector().host().join(timeline);
    }
  }

  /** Orders a timeline after every release of this 64-bit word so far. */
  public void acquire(Timeline timeline, long offset) {
    timeline.learn(releases.getOrDefault(offset & -WORD, Timeline.NOTHING));
    if (unseenHost) {
      timeline.join(timeline.detector().host());
    }
  }

  /**
   * Checks a thread's atomic access to a word. It races only with a copy or a kernel that touched
   * more than that word, and is not remembered.
   */
  public void checkAtomic(Timeline timeline, long offset, boolean writes, Supplier<Accessor> by) {
    var found = cells.floorEntry(offset);
    if (found != null && offset < found.getValue().end) {
      Cell cell = found.getValue();
      List<Access> earlier = new ArrayList<>(writes ? cell.reads : List.of());
      if (cell.write != null) {
        earlier.add(cell.write);
      }
      for (Access before : earlier) {
        if (!before.isWord && !timeline.isAfter(before.stamp)) {
          timeline.detector().report(before.by, by.get());
        }
      }
    }
  }

  private void read(Timeline timeline, Access now, long offset, long end) {
    for (long at = offset; at < end; ) {
      Cell cell = cells.get(at);
      if (cell == null) {
        Long next = cells.higherKey(at);
        cell = new Cell(next == null ? end : Math.min(next, end), null, List.of());
      }
      if (cell.write != null && now.polls(cell.write)) {
        acquire(timeline, at);
      } else if (cell.write != null) {
        check(timeline, cell.write, now);
        if (now.goesOnOver(cell.write)) {
          timeline.detector().reportFailedData(cell.write.by, now.by);
        }
      }
      List<Access> reads = new ArrayList<>(cell.reads.size() + 1);
      for (Access before : cell.reads) {
        if (!timeline.isAfter(before.stamp)) {
          reads.add(before);
        }
      }
      reads.add(now);
      cells.put(at, new Cell(cell.end, cell.write, reads));
      at = cell.end;
    }
  }

  private void write(Timeline timeline, Access now, long offset, long end) {
    Map<Long, Cell> replaced = cells.subMap(offset, end);
    for (Cell cell : replaced.values()) {
      if (cell.write != null) {
        check(timeline, cell.write, now);
      }
      for (Access before : cell.reads) {
        if (!before.polls(now)) {
          check(timeline, before, now);
        }
      }
    }
    replaced.clear();
    cells.put(offset, new Cell(end, now, List.of()));
    if (now.isFlag()) {
      release(timeline, offset);
    }
  }

  private static void check(Timeline timeline, Access before, Access now) {
    if (!timeline.isAfter(before.stamp)) {
      timeline.detector().report(before.by, now.by);
    }
  }

  /** Makes sure that no cell spans an offset. */
  private void split(long offset) {
    var below = cells.lowerEntry(offset);
    if (below != null && below.getValue().end > offset) {
      Cell cell = below.getValue();
      cells.put(below.getKey(), new Cell(offset, cell.write, cell.reads));
      cells.put(offset, cell);
    }
  }
}
