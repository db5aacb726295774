package dev.muster.sim.machine;

import dev.muster.Internal;

/**
 * What the operating system allows.
 *
 * @param descriptors open descriptors for each process
 * @param lockedBytes locked memory for each process, or {@link #UNLIMITED}
 * @param hugePages the size of each host's pool of huge pages
 * @param hugePageBytes the size of one
 */
public record Limits(int descriptors, long lockedBytes, int hugePages, long hugePageBytes) {
  /** No limit. */
  public static final long UNLIMITED = Long.MAX_VALUE;

  /** A server that is set up for GPU work, with no huge pages. */
  public static final Limits DEFAULTS = new Limits(1 << 20, UNLIMITED, 0, 2L << 20);

  /** Checks the ranges. */
  @Internal
  public Limits {
    Require.within("the descriptor limit", descriptors, 3, Integer.MAX_VALUE);
    Require.within("the locked-memory limit", lockedBytes, 0, UNLIMITED);
    Require.within("the number of huge pages", hugePages, 0, Integer.MAX_VALUE);
    Require.that(
        hugePageBytes > 4096 && Long.bitCount(hugePageBytes) == 1,
        "a huge page's size must be a power of two above 4K, not " + hugePageBytes);
  }

  /** A copy with this descriptor limit. */
  public Limits withDescriptors(int descriptors) {
    return new Limits(descriptors, lockedBytes, hugePages, hugePageBytes);
  }

  /** A copy with this locked-memory limit. */
  public Limits withLockedBytes(long lockedBytes) {
    return new Limits(descriptors, lockedBytes, hugePages, hugePageBytes);
  }

  /** A copy with this many huge pages. */
  public Limits withHugePages(int hugePages) {
    return new Limits(descriptors, lockedBytes, hugePages, hugePageBytes);
  }

  /** A copy with huge pages of this size. */
  public Limits withHugePageBytes(long hugePageBytes) {
    return new Limits(descriptors, lockedBytes, hugePages, hugePageBytes);
  }
}
