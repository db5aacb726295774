package dev.muster.platform.internal;

import dev.muster.DataType;

/** Converts between single precision and the narrower floating-point types. */
final class SmallFloats {
  private SmallFloats() {}

  /** The value of an element's bits. Those above the element are ignored. */
  static float widen(int bits, DataType type) {
    return switch (type) {
      case FLOAT16 -> Float.float16ToFloat((short) bits);
      case BFLOAT16 -> Float.intBitsToFloat(bits << 16);
      case FLOAT8_E5M2 -> Float.float16ToFloat((short) (bits << 8));
      case FLOAT8_E4M3 ->
          (bits & 0x7f) == 0x7f
              ? Float.NaN
              : 256 * Float.float16ToFloat((short) ((bits & 0x80) << 8 | (bits & 0x7f) << 7));
      default -> Float.intBitsToFloat(bits);
    };
  }

  /** The nearest element, ties to even. A NaN has every bit set but the sign. */
  static int narrow(float value, DataType type) {
    int bits = Float.floatToRawIntBits(value);
    if (Float.isNaN(value)) {
      return Integer.MAX_VALUE >> (Integer.SIZE - Byte.SIZE * type.bytes());
    }
    return switch (type) {
      case FLOAT16 -> Float.floatToFloat16(value);
      case BFLOAT16 -> (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
      case FLOAT8_E5M2 -> toByte(value, 2, 15, 57_344);
      case FLOAT8_E4M3 -> toByte(value, 3, 7, 448);
      default -> bits;
    };
  }

  /** As in NCCL, what is too large for eight bits becomes their largest finite value. */
  private static int toByte(float value, int mantissaBits, int bias, float largest) {
    float size = Math.min(Math.abs(value), largest);
    int exponent = Math.max(Math.getExponent(size), 1 - bias);
    int units = (int) Math.rint(Math.scalb(size, mantissaBits - exponent));
    int sign = Float.floatToRawIntBits(value) >>> 24 & 0x80;
    return sign | (((exponent + bias - 1) << mantissaBits) + units);
  }
}
