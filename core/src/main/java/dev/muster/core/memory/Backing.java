package dev.muster.core.memory;

import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;

/** One way to make memory and to open a peer's. A new kind of link starts here. */
public interface Backing {
  /** Whether a peer's memory has to be exported and opened, as opposed to used at its address. */
  boolean needsExport(RankFacts peer);

  /**
   * Makes memory, without waiting. It may hold garbage.
   *
   * @param owner keeps the memory
   * @param descriptors keeps its descriptor, which can go once peers have it
   */
  MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors);

  /**
   * Gives the address at which this rank reaches a peer's memory.
   *
   * @throws Unreachable or a platform's exception, if it cannot
   */
  long open(MemoryHandle handle, RankFacts peer, Owner owner);

  /** Whether {@link #create} gives zeros. */
  default boolean isZeroed() {
    return false;
  }
}
