package dev.muster.core.collective;

import java.util.List;

/**
 * Where a collective reads or writes.
 *
 * @param buffer the number of the buffer that holds it, if all ranks have mapped that; else -1
 * @param everywhere then, the same place in each rank's buffer, as this rank sees it
 */
public record Operand(long address, long buffer, long offset, List<Long> everywhere) {
  public static Operand unshared(long address) {
    return new Operand(address, -1, 0, List.of());
  }

  boolean isShared() {
    return buffer >= 0;
  }
}
