package dev.muster.cuda.ffi;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The arguments, native memory and {@code errno} of a few calls in a row.
 *
 * <p>Frames are borrowed from a bounded pool and belong to no thread, so virtual threads can use
 * them and a thread that ends leaves nothing behind. Borrowing one allocates nothing. The memory is
 * reached through a {@link ByteBuffer}, which checks bounds and needs no linking.
 */
public final class Frame implements AutoCloseable {
  private static final int POOLED_BYTES = 16 * 1024;
  private static final int SMALL_THINGS_BYTES = 2 * 1024;
  private static final int ALIGNMENT = 16;
  private static final int X86_REGISTER_ARGUMENTS = 6;
  private static final int SLOTS = 256;

  // Filled without a lock: where two threads fill one slot, the loser's frame is collected.
  private static final @Nullable Frame[] POOL = new Frame[SLOTS];

  private final AtomicInteger borrowed = new AtomicInteger(1);
  private final long[] arguments = new long[Downcall.ARGUMENTS];
  private final @Nullable Arena owned;
  private final MemorySegment memory;
  private final ByteBuffer bytes;
  private final LongBuffer words;
  private final long base;

  private int argumentCount;

  /** The first bytes are the call state, which on Linux is {@code errno} alone. */
  private int used = ALIGNMENT;

  private Frame(ByteBuffer bytes, @Nullable Arena owned) {
    this.owned = owned;
    this.bytes = bytes.order(ByteOrder.nativeOrder());
    this.words = bytes.asLongBuffer();
    this.memory = MemorySegment.ofBuffer(bytes);
    this.base = memory.address();
  }

  /** A frame with 16 KiB of memory. */
  public static Frame open() {
    int home = (int) Thread.currentThread().threadId();
    for (int i = 0; i < SLOTS; i++) {
      int slot = (home + i) & (SLOTS - 1);
      Frame frame = POOL[slot];
      if (frame == null) {
        frame = new Frame(ByteBuffer.allocateDirect(POOLED_BYTES), null);
        POOL[slot] = frame;
        return frame;
      }
      if (frame.borrowed.compareAndSet(0, 1)) {
        return frame;
      }
    }
    return unpooled(POOLED_BYTES);
  }

  /** A frame with room for this many bytes and a few structs. */
  public static Frame open(long room) {
    long needed = room + SMALL_THINGS_BYTES;
    return needed <= POOLED_BYTES ? open() : unpooled(needed);
  }

  /** A frame with room for this string and a few structs. */
  public static Frame openFor(String text) {
    return open(3L * text.length());
  }

  @SuppressWarnings("MustBeClosedChecker") // The frame closes it.
  private static Frame unpooled(long size) {
    Arena arena = Arena.ofConfined();
    return new Frame(arena.allocate(size, ALIGNMENT).asByteBuffer(), arena);
  }

  /** Adds an integer or a pointer to the next call's arguments. */
  public Frame with(long argument) {
    arguments[argumentCount++] = argument;
    return this;
  }

  /** Adds several. Hot paths use {@link #with(long)}, which needs no array. */
  public Frame withAll(long... more) {
    for (long argument : more) {
      with(argument);
    }
    return this;
  }

  /** Adds a struct of more than 16 bytes, by value, and then the call's last argument. */
  public Frame withStructAnd(long struct, int size, long last) {
    if (Architecture.CURRENT == Architecture.AARCH64) {
      return with(struct).with(last);
    }
    with(last);
    argumentCount = X86_REGISTER_ARGUMENTS;
    for (int offset = 0; offset < size; offset += Long.BYTES) {
      with(getLong(struct + offset));
    }
    return this;
  }

  /** Calls a function with the arguments added since the last call. Cast an {@code int} result. */
  public long call(MemorySegment function) {
    argumentCount = 0;
    return Downcall.invoke(function, memory, arguments);
  }

  /** {@code errno} as the last call left it. */
  public int errno() {
    return bytes.getInt(0);
  }

  /** The address of memory that holds garbage. */
  public long buffer(int size) {
    int start = used;
    used += (size + ALIGNMENT - 1) & -ALIGNMENT;
    Objects.checkFromToIndex(start, used, bytes.capacity());
    return base + start;
  }

  /** The address of zeroed memory. */
  public long struct(int size) {
    long address = buffer(size);
    for (int offset = 0; offset < size; offset += Long.BYTES) {
      putLong(address + offset, 0);
    }
    return address;
  }

  /** The address of a zeroed word, for a result. */
  public long word() {
    return struct(Long.BYTES);
  }

  /** The address of a copy of these bytes, followed by a zero. */
  public long copyOf(byte[] content) {
    long address = buffer(content.length + 1);
    putBytes(address, content);
    bytes.put(index(address) + content.length, (byte) 0);
    return address;
  }

  /** The address of a C string. */
  public long string(String text) {
    return copyOf(text.getBytes(StandardCharsets.UTF_8));
  }

  public short getShort(long address) {
    return bytes.getShort(index(address));
  }

  public int getInt(long address) {
    return bytes.getInt(index(address));
  }

  public long getLong(long address) {
    return bytes.getLong(index(address));
  }

  public byte[] getBytes(long address, int size) {
    byte[] content = new byte[size];
    bytes.get(index(address), content);
    return content;
  }

  /** The C string at an address, cut at {@code limit} bytes. */
  public String getString(long address, int limit) {
    int length = 0;
    while (length < limit && bytes.get(index(address) + length) != 0) {
      length++;
    }
    return new String(getBytes(address, length), StandardCharsets.UTF_8);
  }

  public void putShort(long address, int value) {
    bytes.putShort(index(address), (short) value);
  }

  public void putInt(long address, int value) {
    bytes.putInt(index(address), value);
  }

  public void putLong(long address, long value) {
    bytes.putLong(index(address), value);
  }

  public void putBytes(long address, byte[] content) {
    bytes.put(index(address), content);
  }

  /** Copies the first {@code count} values to an aligned address. */
  public void putLongs(long address, long[] values, int count) {
    words.put(index(address) / Long.BYTES, values, 0, count);
  }

  /** All of the frame's memory, in native order, for access by {@link #index} only. */
  public ByteBuffer bytes() {
    return bytes;
  }

  /** All of the frame's memory, for access by {@link #index}. */
  public MemorySegment segment() {
    return memory;
  }

  /** Where an address lies in the frame. */
  public int index(long address) {
    return (int) (address - base);
  }

  @Override
  public void close() {
    if (owned != null) {
      owned.close();
      return;
    }
    argumentCount = 0;
    used = ALIGNMENT;
    borrowed.lazySet(0);
  }
}
