package dev.muster.cli.bench;

import dev.muster.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Locale;

/**
 * The types that can be timed, with the baseline's values. Those are whole numbers, and so small
 * that the sum of 8 is exact in any order.
 */
enum ElementType {
  FLOAT32(DataType.FLOAT32, 1021),
  BFLOAT16(DataType.BFLOAT16, 32);

  /** The values repeat after this many. It is a prime, so a misplaced block shows. */
  static final int PERIOD = 1021;

  private final DataType type;
  private final int limit;

  ElementType(DataType type, int limit) {
    this.type = type;
    this.limit = limit;
  }

  DataType type() {
    return type;
  }

  int bytes() {
    return type.bytes();
  }

  /** Fills a segment with the first elements of a part. */
  void fill(MemorySegment target, Op.Part part) {
    long count = Math.min(PERIOD, target.byteSize() / bytes());
    for (long i = 0; i < count; i++) {
      float sum = 0;
      for (int rank = part.firstRank(); rank < part.firstRank() + part.ranks(); rank++) {
        sum += (float) (((part.from() + i) * 31 + rank * 17L) % PERIOD % limit);
      }
      int bits = Float.floatToRawIntBits(sum);
      if (this == FLOAT32) {
        target.setAtIndex(ValueLayout.JAVA_INT_UNALIGNED, i, bits);
      } else {
        int toNearestEven = 0x7fff + ((bits >> 16) & 1);
        target.setAtIndex(
            ValueLayout.JAVA_SHORT_UNALIGNED, i, (short) ((bits + toNearestEven) >> 16));
      }
    }
    for (long done = count * bytes(); done < target.byteSize(); done *= 2) {
      MemorySegment.copy(target, 0, target, done, Math.min(done, target.byteSize() - done));
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
