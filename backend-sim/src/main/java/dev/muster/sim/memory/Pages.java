package dev.muster.sim.memory;

import dev.muster.sim.race.AccessHistory;
import dev.muster.sim.sched.Actor;
import dev.muster.sim.sched.WaitQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a file or an allocation, and those who wait for its words to change. It is backed a
 * page at a time until someone asks for a {@link #view}.
 */
public class Pages {
  public static final int PAGE = 4096;

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final byte[] ZEROS = PageTable.constant(0);

  private static final MemorySegment ZERO_PAGE = MemorySegment.ofArray(ZEROS).asSlice(0, PAGE);

  /** As floats these are NaN, which no sum can hide. */
  private static final byte[] GARBAGE = PageTable.constant(0x7fdead5a);

  private final PageTable table;
  private final TreeMap<Long, WaitQueue> watchers = new TreeMap<>();
  private long size;
  private @Nullable AccessHistory history;

  /** Holds the first {@link #flatBytes} bytes, in place of the table. */
  private MemorySegment flat = MemorySegment.NULL;

  private long flatBytes;

  /** What is behind {@link #flat}, if the first view was one that can end. */
  private @Nullable SharedFile file;

  /** Holds all the bytes, in place of the table, if they are a real process's. */
  private @Nullable RealBytes real;

  public Pages(long size, boolean zeroed) {
    this.size = size;
    this.table = new PageTable(zeroed ? ZEROS : GARBAGE);
  }

  /** Rounds up to a multiple of {@code unit}, a power of two. */
  public static long roundUp(long bytes, long unit) {
    return (bytes + unit - 1) & -unit;
  }

  public final long size() {
    return size;
  }

  /** Has new pages keep their bytes in real memory. */
  public final void placeIn(RealBytes bytes) {
    real = bytes;
  }

  public final @Nullable RealBytes real() {
    return real;
  }

  /** Who has touched the bytes; null unless a device can reach them. */
  public final @Nullable AccessHistory history() {
    return history;
  }

  /** The history of bytes that a device can reach. */
  public final AccessHistory sharedWithDevice() {
    if (history == null) {
      history = new AccessHistory(real != null);
    }
    return history;
  }

  /** Changes the size. What is cut off reads as zeros if it comes back. */
  public void resize(long bytes) {
    long end = Math.min(size, Math.max(table.end(), flatBytes));
    long whole = Math.min(roundUp(bytes, 4), end);
    if (bytes < end) {
      write(bytes, MemorySegment.ofArray(new byte[(int) (whole - bytes)]));
      fill(whole, 0, roundUp(end - whole, 4));
    }
    size = bytes;
  }

  /** Lets the JVM have the bytes back, once nothing can reach them. */
  public final void discard() {
    history = null;
    table.clear();
    if (real != null) {
      real.bytes().close();
    }
    if (file != null) {
      file.close();
    }
  }

  /**
   * Makes sure that a range has memory behind it.
   *
   * @throws BadAccess if it cannot have
   */
  public void touch(long offset, long bytes) {
    if (real != null) {
      real.touch(offset, bytes);
    }
  }

  public final long getLong(long offset) {
    if (real != null) {
      return real.getLong(offset);
    }
    return offset < flatBytes
        ? flat.get(ValueLayout.JAVA_LONG, offset)
        : (long) LONGS.get(table.toRead(offset), within(offset));
  }

  public final int getInt(long offset) {
    if (real != null) {
      return real.getInt(offset);
    }
    return offset < flatBytes
        ? flat.get(ValueLayout.JAVA_INT, offset)
        : (int) INTS.get(table.toRead(offset), within(offset));
  }

  public final void setLong(long offset, long value) {
    if (real != null) {
      real.write(offset, MemorySegment.ofArray(new long[] {value}));
    } else if (offset < flatBytes) {
      flat.set(ValueLayout.JAVA_LONG, offset, value);
    } else {
      LONGS.set(table.toWrite(offset), within(offset), value);
    }
    wake(offset, 8);
  }

  public final void setInt(long offset, int value) {
    if (real != null) {
      real.write(offset, MemorySegment.ofArray(new int[] {value}));
    } else if (offset < flatBytes) {
      flat.set(ValueLayout.JAVA_INT, offset, value);
    } else {
      INTS.set(table.toWrite(offset), within(offset), value);
    }
    wake(offset, 4);
  }

  public final void read(long offset, MemorySegment target) {
    if (real != null) {
      real.read(offset, target);
      return;
    }
    for (long done = 0; done < target.byteSize(); ) {
      long at = offset + done;
      int count = (int) Math.min(PAGE - within(at), target.byteSize() - done);
      if (at < flatBytes) {
        MemorySegment.copy(flat, at, target, done, count);
      } else {
        MemorySegment.copy(
            table.toRead(at), within(at), target, ValueLayout.JAVA_BYTE, done, count);
      }
      done += count;
    }
  }

  public final void write(long offset, MemorySegment source) {
    if (real != null) {
      real.write(offset, source);
      wake(offset, source.byteSize());
      return;
    }
    for (long done = 0; done < source.byteSize(); ) {
      long at = offset + done;
      int count = (int) Math.min(PAGE - within(at), source.byteSize() - done);
      if (at < flatBytes) {
        MemorySegment.copy(source, done, flat, at, count);
      } else if (count == PAGE && source.asSlice(done, PAGE).mismatch(ZERO_PAGE) < 0) {
        table.set(at, ZEROS);
      } else {
        MemorySegment.copy(
            source, ValueLayout.JAVA_BYTE, done, table.toWrite(at), within(at), count);
      }
      done += count;
    }
    wake(offset, source.byteSize());
  }

  /** Repeats a 32-bit word over an aligned range. */
  public final void fill(long offset, int word, long bytes) {
    byte[] pattern = word == 0 ? ZEROS : PageTable.constant(word);
    for (long at = offset; at < offset + bytes; ) {
      int count = (int) Math.min(PAGE - within(at), offset + bytes - at);
      if (count == PAGE && at >= flatBytes && real == null) {
        table.set(at, pattern);
      } else {
        write(at, MemorySegment.ofArray(pattern).asSlice(0, count));
      }
      at += count;
    }
    wake(offset, bytes);
  }

  /** The bytes themselves. The first view moves all of them into one block. */
  public final MemorySegment view(long offset, long bytes) {
    if (flatBytes == 0) {
      flatten(Arena.ofAuto().allocate(roundUp(size, PAGE), 64));
    }
    requireFlat(offset + bytes);
    return flat.asSlice(offset, bytes);
  }

  /**
   * A view that ends with {@code arena}. It costs a file, so only the first view decides on one.
   */
  public final MemorySegment view(long offset, long bytes, Arena arena) {
    if (flatBytes == 0) {
      file = new SharedFile();
      flatten(file.map(0, roundUp(size, PAGE), Arena.ofAuto()));
    } else if (file == null) {
      throw new UnsupportedOperationException(
          "the simulator cannot give a scope's view of memory whose first view had no scope");
    }
    requireFlat(offset + bytes);
    return file.map(offset, bytes, arena);
  }

  @SuppressWarnings("ReferenceEquality") // A page that was never written is the blank one.
  private void flatten(MemorySegment zeroed) {
    for (long at = 0; at < zeroed.byteSize(); at += PAGE) {
      byte[] page = table.toRead(at);
      if (page != ZEROS) {
        MemorySegment.copy(page, 0, zeroed, ValueLayout.JAVA_BYTE, at, PAGE);
      }
    }
    flat = zeroed;
    flatBytes = zeroed.byteSize();
    wakeAll();
  }

  private void requireFlat(long end) {
    if (end > flatBytes) {
      throw new UnsupportedOperationException(
          "the simulator cannot view the part of a file that was added after its first view");
    }
  }

  /** Whether neither these bytes nor others were ever written, and so all are equal. */
  public final boolean isBlankLike(Pages other) {
    return real == null
        && other.real == null
        && flatBytes + other.flatBytes == 0
        && table.isBlankLike(other.table);
  }

  /** Whether words can change without waking those who {@link #watch} them. */
  public final boolean isViewed() {
    return flatBytes > 0;
  }

  /** Wakes an actor at the next write to the aligned 64-bit word at this offset. */
  public final void watch(long offset, Actor actor) {
    watchers.computeIfAbsent(offset, _ -> new WaitQueue()).add(actor);
    if (real != null) {
      real.wakeSoon(this);
    }
  }

  /** Makes everyone who watches look again. */
  public final void wakeAll() {
    watchers.values().forEach(WaitQueue::wakeAll);
    watchers.clear();
  }

  private void wake(long offset, long bytes) {
    for (var next = watchers.ceilingEntry(offset & -8);
        next != null && next.getKey() < offset + bytes;
        next = watchers.higherEntry(next.getKey())) {
      next.getValue().wakeAll();
      watchers.remove(next.getKey());
    }
  }

  private static int within(long offset) {
    return (int) offset & (PAGE - 1);
  }
}
