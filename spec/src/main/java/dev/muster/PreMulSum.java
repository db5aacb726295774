package dev.muster;

/**
 * A sum in which each rank first multiplies its own elements by a factor of the same type. Each
 * product is rounded to that type. Ranks may have different factors.
 */
public sealed interface PreMulSum {
  /**
   * A factor that is known now.
   *
   * @param bits the factor as it would lie in memory, such as {@link Float#floatToRawIntBits} gives
   */
  record Immediate(long bits) implements PreMulSum {}

  /** A factor in the rank's memory, which is read when the operation runs. */
  record At(long address) implements PreMulSum {}
}
