package dev.muster.cli.bench;

import dev.muster.cli.console.Units;

/**
 * One call, which all ranks make.
 *
 * @param bytes the size of the larger operand
 */
record Workload(Op op, ElementType type, long bytes) {
  long count() {
    return bytes / type.bytes();
  }

  @Override
  public String toString() {
    return op + " of " + Units.format(bytes) + " of " + type;
  }
}
