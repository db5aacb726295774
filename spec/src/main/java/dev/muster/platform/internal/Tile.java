package dev.muster.platform.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * Running totals and the next operands, in arrays that fit the first-level cache. Loops over them
 * are kept plain, so that the JIT vectorises them.
 */
sealed interface Tile {
  int LENGTH = 1024;

  /** Widens elements into the totals if they are the first, and else into the operands. */
  void load(MemorySegment from, long offset, int length, DataType type, boolean first);

  /** Multiplies what was just loaded by an element with these bits, and rounds to its type. */
  void scale(long factor, int length, DataType type, boolean first);

  void combine(ReduceOp op, int length, DataType type);

  /** Divides the totals and narrows them. */
  void finish(int divisor, int length, DataType type);

  void store(MemorySegment to, long offset, int length, DataType type);

  /** For the types that accumulate in single precision. */
  final class OfFloats implements Tile {
    private final float[] totals = new float[LENGTH];
    private final MemorySegment totalsAsBits = MemorySegment.ofArray(totals);
    private final float[] operands = new float[LENGTH];
    private final int[] singles = new int[LENGTH];
    private final short[] halves = new short[LENGTH];
    private final byte[] bytes = new byte[LENGTH];

    @Override
    public void load(MemorySegment from, long offset, int length, DataType type, boolean first) {
      float[] values = first ? totals : operands;
      if (type == DataType.FLOAT32) {
        MemorySegment.copy(from, JAVA_FLOAT_UNALIGNED, offset, values, 0, length);
        return;
      } else if (type.bytes() == 1) {
        MemorySegment.copy(from, JAVA_BYTE, offset, bytes, 0, length);
        for (int i = 0; i < length; i++) {
          values[i] = SmallFloats.widen(bytes[i], type);
        }
        return;
      }
      MemorySegment.copy(from, JAVA_SHORT_UNALIGNED, offset, halves, 0, length);
      if (type == DataType.FLOAT16) {
        for (int i = 0; i < length; i++) {
          values[i] = Float.float16ToFloat(halves[i]);
        }
      } else {
        for (int i = 0; i < length; i++) {
          values[i] = Float.intBitsToFloat(halves[i] << 16);
        }
      }
    }

    @Override
    public void scale(long factor, int length, DataType type, boolean first) {
      float[] values = first ? totals : operands;
      float by = SmallFloats.widen((int) factor, type);
      for (int i = 0; i < length; i++) {
        values[i] = SmallFloats.widen(SmallFloats.narrow(values[i] * by, type), type);
      }
    }

    @Override
    public void combine(ReduceOp op, int length, DataType type) {
      if (op == ReduceOp.SUM || op == ReduceOp.AVERAGE) {
        for (int i = 0; i < length; i++) {
          totals[i] += operands[i];
        }
        return;
      }
      for (int i = 0; i < length; i++) {
        float a = totals[i];
        float b = operands[i];
        totals[i] =
            op == ReduceOp.PRODUCT ? a * b : op == ReduceOp.MIN ? Math.min(a, b) : Math.max(a, b);
      }
    }

    @Override
    public void finish(int divisor, int length, DataType type) {
      for (int i = 0; divisor != 1 && i < length; i++) {
        totals[i] /= divisor;
      }
      // The JIT vectorises no loop that takes a float's bits, so they are copied first.
      MemorySegment.copy(totalsAsBits, JAVA_INT_UNALIGNED, 0, singles, 0, length);
      for (int i = 0; i < length; i++) {
        int bits = singles[i];
        int ifNan = (0x7f800000 - (bits & Integer.MAX_VALUE)) >> 31;
        singles[i] = (bits & ~ifNan) | (ifNan >>> 1);
      }
      for (int i = 0; type.bytes() == Short.BYTES && i < length; i++) {
        halves[i] = (short) SmallFloats.narrow(totals[i], type);
      }
      for (int i = 0; type.bytes() == 1 && i < length; i++) {
        bytes[i] = (byte) SmallFloats.narrow(totals[i], type);
      }
    }

    @Override
    public void store(MemorySegment to, long offset, int length, DataType type) {
      if (type == DataType.FLOAT32) {
        MemorySegment.copy(singles, 0, to, JAVA_INT_UNALIGNED, offset, length);
      } else if (type.bytes() == 1) {
        MemorySegment.copy(bytes, 0, to, JAVA_BYTE, offset, length);
      } else {
        MemorySegment.copy(halves, 0, to, JAVA_SHORT_UNALIGNED, offset, length);
      }
    }
  }

  /** For double precision. */
  final class OfDoubles implements Tile {
    private final double[] totals = new double[LENGTH];
    private final MemorySegment totalsAsBits = MemorySegment.ofArray(totals);
    private final double[] operands = new double[LENGTH];
    private final long[] results = new long[LENGTH];

    @Override
    public void load(MemorySegment from, long offset, int length, DataType type, boolean first) {
      MemorySegment.copy(from, JAVA_DOUBLE_UNALIGNED, offset, first ? totals : operands, 0, length);
    }

    @Override
    public void scale(long factor, int length, DataType type, boolean first) {
      double[] values = first ? totals : operands;
      for (int i = 0; i < length; i++) {
        values[i] *= Double.longBitsToDouble(factor);
      }
    }

    @Override
    public void combine(ReduceOp op, int length, DataType type) {
      if (op == ReduceOp.SUM || op == ReduceOp.AVERAGE) {
        for (int i = 0; i < length; i++) {
          totals[i] += operands[i];
        }
        return;
      }
      for (int i = 0; i < length; i++) {
        double a = totals[i];
        double b = operands[i];
        totals[i] =
            op == ReduceOp.PRODUCT ? a * b : op == ReduceOp.MIN ? Math.min(a, b) : Math.max(a, b);
      }
    }

    @Override
    public void finish(int divisor, int length, DataType type) {
      for (int i = 0; divisor != 1 && i < length; i++) {
        totals[i] /= divisor;
      }
      MemorySegment.copy(totalsAsBits, JAVA_LONG_UNALIGNED, 0, results, 0, length);
      for (int i = 0; i < length; i++) {
        long bits = results[i];
        long ifNan = (0x7ff0000000000000L - (bits & Long.MAX_VALUE)) >> 63;
        results[i] = (bits & ~ifNan) | (ifNan >>> 1);
      }
    }

    @Override
    public void store(MemorySegment to, long offset, int length, DataType type) {
      MemorySegment.copy(results, 0, to, JAVA_LONG_UNALIGNED, offset, length);
    }
  }

  /** For all integers. The low bits of a 64-bit sum or product are those of a narrower one. */
  final class OfIntegers implements Tile {
    private final long[] totals = new long[LENGTH];
    private final long[] operands = new long[LENGTH];
    private final int[] ints = new int[LENGTH];
    private final byte[] bytes = new byte[LENGTH];

    @Override
    public void load(MemorySegment from, long offset, int length, DataType type, boolean first) {
      long[] values = first ? totals : operands;
      if (type.bytes() == Long.BYTES) {
        MemorySegment.copy(from, JAVA_LONG_UNALIGNED, offset, values, 0, length);
      } else if (type.bytes() == Integer.BYTES) {
        MemorySegment.copy(from, JAVA_INT_UNALIGNED, offset, ints, 0, length);
        long mask = type == DataType.UINT32 ? 0xffffffffL : -1;
        for (int i = 0; i < length; i++) {
          values[i] = ints[i] & mask;
        }
      } else {
        MemorySegment.copy(from, JAVA_BYTE, offset, bytes, 0, length);
        long mask = type == DataType.UINT8 ? 0xff : -1;
        for (int i = 0; i < length; i++) {
          values[i] = bytes[i] & mask;
        }
      }
    }

    @Override
    public void scale(long factor, int length, DataType type, boolean first) {
      long[] values = first ? totals : operands;
      for (int i = 0; i < length; i++) {
        values[i] *= factor;
      }
    }

    @Override
    public void combine(ReduceOp op, int length, DataType type) {
      if (op == ReduceOp.SUM || op == ReduceOp.AVERAGE) {
        for (int i = 0; i < length; i++) {
          totals[i] += operands[i];
        }
        return;
      }
      // With the sign bits flipped, unsigned numbers compare as signed ones.
      long flip = type == DataType.UINT64 ? Long.MIN_VALUE : 0;
      for (int i = 0; i < length; i++) {
        long a = totals[i] ^ flip;
        long b = operands[i] ^ flip;
        totals[i] =
            op == ReduceOp.PRODUCT
                ? totals[i] * operands[i]
                : (op == ReduceOp.MIN ? Math.min(a, b) : Math.max(a, b)) ^ flip;
      }
    }

    @Override
    public void finish(int divisor, int length, DataType type) {
      for (int i = 0; divisor != 1 && i < length; i++) {
        totals[i] =
            switch (type.accumulator()) {
              case INT32 -> (int) totals[i] / divisor;
              case UINT32 -> Integer.divideUnsigned((int) totals[i], divisor);
              case UINT64 -> Long.divideUnsigned(totals[i], divisor);
              default -> totals[i] / divisor;
            };
      }
      for (int i = 0; type.bytes() == Integer.BYTES && i < length; i++) {
        ints[i] = (int) totals[i];
      }
      for (int i = 0; type.bytes() == 1 && i < length; i++) {
        bytes[i] = (byte) totals[i];
      }
    }

    @Override
    public void store(MemorySegment to, long offset, int length, DataType type) {
      if (type.bytes() == Long.BYTES) {
        MemorySegment.copy(totals, 0, to, JAVA_LONG_UNALIGNED, offset, length);
      } else if (type.bytes() == Integer.BYTES) {
        MemorySegment.copy(ints, 0, to, JAVA_INT_UNALIGNED, offset, length);
      } else {
        MemorySegment.copy(bytes, 0, to, JAVA_BYTE, offset, length);
      }
    }
  }
}
