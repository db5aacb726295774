package dev.muster.core.diagnosis;

import java.util.BitSet;

/**
 * Decides whether the ranks that have come to a shrink may go on, so that at most one side does.
 */
public final class Quorum {
  private Quorum() {}

  /**
   * Whether they are more than half of the ranks that may be alive, or half with the lowest. Two
   * sides may know of different deaths, but each death only leaves both with fewer to count.
   *
   * @param gone ranks that are known to have died, closed or failed by themselves
   */
  public static boolean isMet(BitSet came, BitSet gone, int ranks) {
    BitSet counted = new BitSet();
    counted.set(0, ranks);
    counted.andNot(gone);
    counted.or(came);
    int spare = 2 * came.cardinality() - counted.cardinality();
    return spare > 0 || (spare == 0 && came.get(counted.nextSetBit(0)));
  }
}
