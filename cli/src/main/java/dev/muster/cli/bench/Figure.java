package dev.muster.cli.bench;

import org.jspecify.annotations.Nullable;

/**
 * One measurement.
 *
 * @param bytes the size that it is for, or 0
 * @param type of an operation's elements
 * @param memory where an operation's operands lay
 */
record Figure(
    String name,
    int ranks,
    long bytes,
    double value,
    String unit,
    @Nullable String type,
    @Nullable String memory) {
  Figure {
    value = Math.round(value * 1000) / 1000.0;
  }

  Figure(String name, int ranks, long bytes, double value, String unit) {
    this(name, ranks, bytes, value, unit, null, null);
  }
}
