package dev.muster;

/**
 * How a collective combines elements, in their {@linkplain DataType#accumulator accumulator} type.
 *
 * <p>Integers wrap round. Floats round to nearest even, and a NaN that results has every bit set
 * but the sign. Every rank gets the same bits, and so does every run of the same call over the same
 * links; the order in which ranks are combined is not otherwise promised.
 */
public enum ReduceOp {
  /** The sum. */
  SUM,
  /** The product. */
  PRODUCT,
  /** The least. A NaN wins, and -0 is less than 0. */
  MIN,
  /** The greatest. A NaN wins, and 0 is greater than -0. */
  MAX,
  /** The sum, divided by the number of ranks. Integers round towards zero. */
  AVERAGE
}
