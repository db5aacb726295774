package dev.muster.conformance.rules;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What reductions should give, worked out with big integers and doubles, and with no code of
 * Muster's. Inputs are such that the order of ranks makes no difference, but a narrow accumulator
 * would.
 */
final class Reference {
  private static final List<Double> SPECIALS =
      List.of(0.0, -0.0, 0.0, -0.0, 1.0, -1.0, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);

  private static final List<Double> FACTORS = List.of(1.5, -0.5, 3.0, 0.75);

  /** A binary floating-point format. */
  private record Format(int exponentBits, int fractionBits) {
    long sign() {
      return 1L << (exponentBits + fractionBits);
    }

    long infinity() {
      return ((1L << exponentBits) - 1) << fractionBits;
    }

    boolean isByte() {
      return exponentBits + fractionBits < Byte.SIZE;
    }

    /** The bits of the largest finite value. With 4 bits of exponent there is no infinity. */
    long largest() {
      return exponentBits == 4 ? sign() - 2 : infinity() - 1;
    }

    int leastExponent() {
      return 2 - (1 << (exponentBits - 1));
    }

    double decode(long bits) {
      long magnitude = bits & (sign() - 1);
      int field = (int) (magnitude >> fractionBits);
      long significand = magnitude - ((long) Math.max(0, field - 1) << fractionBits);
      double value =
          magnitude > largest()
              ? (magnitude == infinity() ? Double.POSITIVE_INFINITY : Double.NaN)
              : Math.scalb(
                  (double) significand, Math.max(0, field - 1) + leastExponent() - fractionBits);
      return (bits & sign()) == 0 ? value : -value;
    }

    long encode(double value) {
      if (Double.isNaN(value)) {
        return sign() - 1;
      }
      int exponent = Math.max(leastExponent(), Math.getExponent(value));
      long magnitude =
          Double.isInfinite(value)
              ? infinity()
              : ((long) (exponent - leastExponent()) << fractionBits)
                  + (long) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
      return Math.min(
              isByte() && Double.isInfinite(value) ? largest() : magnitude,
              isByte() ? largest() : infinity())
          | (Math.copySign(1, value) < 0 ? sign() : 0);
    }
  }

  private Reference() {}

  /** The bits of one rank's element. */
  static long input(DataType type, ReduceOp op, int rank, int index) {
    SplittableRandom random = new SplittableRandom(((long) rank << 32) + index);
    Format format = formatOf(type);
    if (format == null) {
      // Products of odd numbers never wear down to 0.
      return random.nextLong() | (op == ReduceOp.PRODUCT ? 1 : 0);
    }
    long sign = random.nextBoolean() ? format.sign() : 0;
    if (index % 8 == 5) {
      return random.nextInt(12) == 0
          ? (format.largest() + 1) | sign | 3
          : format.encode(SPECIALS.get(random.nextInt(SPECIALS.size())));
    } else if (index % 8 == 6) {
      return sign | random.nextInt(format.isByte() ? 12 : 100);
    }
    return sign
        | format.encode(
            op == ReduceOp.PRODUCT
                ? Math.scalb(rank < 8 ? 3.0 : 1.0, random.nextInt(-2, 1))
                : Math.scalb((double) random.nextInt(256), random.nextInt(-3, 5)));
  }

  /** The bits of the result. A single rank's are left as they are. */
  static long result(DataType type, ReduceOp op, int ranks, int index) {
    long[] inputs =
        IntStream.range(0, ranks).mapToLong(rank -> input(type, op, rank, index)).toArray();
    return ranks == 1 ? inputs[0] : combine(type, op, inputs);
  }

  /** The bits of a rank's factor in a pre-multiplied sum. Products round, and sums do not. */
  static long factor(DataType type, int rank) {
    Format format = formatOf(type);
    return format == null ? 7 - 5L * rank : format.encode(FACTORS.get(rank % FACTORS.size()));
  }

  /** The bits of the sum of each rank's input times its factor. */
  static long preMultipliedSum(DataType type, int ranks, int index) {
    long[] products = new long[ranks];
    for (int rank = 0; rank < ranks; rank++) {
      long[] pair = {input(type, ReduceOp.SUM, rank, index), factor(type, rank)};
      products[rank] = combine(type, ReduceOp.PRODUCT, pair);
    }
    return combine(type, ReduceOp.SUM, products);
  }

  private static long combine(DataType type, ReduceOp op, long[] inputs) {
    Format format = formatOf(type);
    return format == null ? ofIntegers(type, op, inputs) : ofFloats(format, op, inputs);
  }

  private static long ofFloats(Format format, ReduceOp op, long[] inputs) {
    double total =
        Arrays.stream(inputs)
            .mapToDouble(format::decode)
            .reduce(
                (a, b) ->
                    switch (op) {
                      case SUM, AVERAGE -> a + b;
                      case PRODUCT -> a * b;
                      case MIN ->
                          Double.isNaN(b) || Double.compare(b, a) < 0
                              ? (Double.isNaN(a) ? a : b)
                              : a;
                      case MAX -> Double.compare(b, a) > 0 ? b : a;
                    })
            .orElseThrow();
    double result = op == ReduceOp.AVERAGE ? total / inputs.length : total;
    // Halves are rounded twice, as their accumulator is.
    return format.encode(format.exponentBits() > 8 ? result : (float) result);
  }

  private static long ofIntegers(DataType type, ReduceOp op, long[] inputs) {
    boolean signed = !type.name().startsWith("U");
    int bits = Byte.SIZE * type.bytes();
    BigInteger total =
        Arrays.stream(inputs)
            .mapToObj(input -> wrap(BigInteger.valueOf(input), bits, signed))
            .reduce(
                (a, b) ->
                    switch (op) {
                      case SUM, AVERAGE -> a.add(b);
                      case PRODUCT -> a.multiply(b);
                      case MIN -> a.min(b);
                      case MAX -> a.max(b);
                    })
            .orElseThrow();
    return wrap(total, Math.max(Integer.SIZE, bits), signed)
        .divide(BigInteger.valueOf(op == ReduceOp.AVERAGE ? inputs.length : 1))
        .longValue();
  }

  private static BigInteger wrap(BigInteger value, int bits, boolean signed) {
    BigInteger modulus = BigInteger.ONE.shiftLeft(bits);
    BigInteger rest = value.mod(modulus);
    return signed && rest.testBit(bits - 1) ? rest.subtract(modulus) : rest;
  }

  private static @Nullable Format formatOf(DataType type) {
    return switch (type) {
      case FLOAT16 -> new Format(5, 10);
      case BFLOAT16 -> new Format(8, 7);
      case FLOAT32 -> new Format(8, 23);
      case FLOAT64 -> new Format(11, 52);
      case FLOAT8_E4M3 -> new Format(4, 3);
      case FLOAT8_E5M2 -> new Format(5, 2);
      default -> null;
    };
  }
}
