package dev.muster.core.collective;

import java.util.ArrayList;
import java.util.List;

/**
 * Where a collective reads or writes.
 *
 * @param buffer the number of the buffer that holds it, if all ranks have mapped that; else -1
 * @param everywhere then, the same place in each rank's buffer, as this rank sees it
 */
public record Operand(long address, long buffer, long offset, List<Long> everywhere) {
  /** Stands where a rank has nothing to give or to get. */
  public static final Operand NONE = unshared(0);

  /** Memory that only this rank needs to reach. */
  public static Operand unshared(long address) {
    return new Operand(address, -1, 0, List.of());
  }

  /** The place this many bytes further on. */
  public Operand plus(long bytes) {
    List<Long> further = new ArrayList<>();
    for (long start : everywhere) {
      further.add(start + bytes);
    }
    return new Operand(address + bytes, buffer, offset + bytes, further);
  }

  public boolean isShared() {
    return buffer >= 0;
  }
}
