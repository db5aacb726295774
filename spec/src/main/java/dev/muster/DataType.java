package dev.muster;

/** The type of the elements that a collective moves or combines. */
public enum DataType {
  /** Signed 8-bit integers. */
  INT8(1),
  /** Unsigned 8-bit integers. */
  UINT8(1),
  /** Signed 32-bit integers. */
  INT32(4),
  /** Unsigned 32-bit integers. */
  UINT32(4),
  /** Signed 64-bit integers. */
  INT64(8),
  /** Unsigned 64-bit integers. */
  UINT64(8),
  /** IEEE 754 half precision. */
  FLOAT16(2),
  /** The high half of a {@link #FLOAT32}. */
  BFLOAT16(2),
  /** IEEE 754 single precision. */
  FLOAT32(4),
  /** IEEE 754 double precision. */
  FLOAT64(8),
  /** Eight bits, 4 of exponent and 3 of mantissa. A result beyond 448 becomes 448. */
  FLOAT8_E4M3(1),
  /** Eight bits, 5 of exponent and 2 of mantissa. A result beyond 57,344 becomes 57,344. */
  FLOAT8_E5M2(1);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  /** The type in which elements are combined. Only the result is narrowed again. */
  public DataType accumulator() {
    return switch (this) {
      case INT8 -> INT32;
      case UINT8 -> UINT32;
      case FLOAT16, BFLOAT16, FLOAT8_E4M3, FLOAT8_E5M2 -> FLOAT32;
      default -> this;
    };
  }
}
