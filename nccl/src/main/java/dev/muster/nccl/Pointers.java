package dev.muster.nccl;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** The program's memory. */
final class Pointers {
  @SuppressWarnings("restricted")
  private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private Pointers() {}

  /** The pointer, unless it is null. */
  static long require(long pointer, String name) {
    if (pointer == 0) {
      throw Errors.argument(name + " is NULL", "Pass a pointer.");
    }
    return pointer;
  }

  static int getInt(long pointer) {
    return ALL.get(JAVA_INT_UNALIGNED, pointer);
  }

  static int[] getInts(long pointer, int count) {
    return ALL.asSlice(pointer, (long) count * Integer.BYTES).toArray(JAVA_INT_UNALIGNED);
  }

  static long getLong(long pointer) {
    return ALL.get(JAVA_LONG_UNALIGNED, pointer);
  }

  /** A value of up to eight bytes. Both of Muster's processors are little-endian. */
  static long getBits(long pointer, int bytes) {
    return MemorySegment.ofArray(Arrays.copyOf(getBytes(pointer, bytes), Long.BYTES))
        .get(JAVA_LONG_UNALIGNED, 0);
  }

  static byte[] getBytes(long pointer, int count) {
    return ALL.asSlice(pointer, count).toArray(JAVA_BYTE);
  }

  static String getString(long pointer) {
    return ALL.getString(pointer);
  }

  static void putInt(long pointer, int value) {
    ALL.set(JAVA_INT_UNALIGNED, pointer, value);
  }

  static void putLong(long pointer, long value) {
    ALL.set(JAVA_LONG_UNALIGNED, pointer, value);
  }

  static void putBytes(long pointer, byte[] bytes) {
    MemorySegment.copy(bytes, 0, ALL, JAVA_BYTE, pointer, bytes.length);
  }
}
