package dev.muster.sim.sched;

/** SplitMix64, written out so that a seed means the same on every JDK. */
public final class SeededRandom {
  private long state;

  public SeededRandom(long seed) {
    state = mix(seed);
  }

  /** Scrambles 64 bits, one to one. */
  public static long mix(long bits) {
    long z = (bits ^ (bits >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }

  public long nextLong() {
    state += 0x9e3779b97f4a7c15L;
    return mix(state);
  }

  /** A number from 0 to {@code bound - 1}. */
  public long below(long bound) {
    return Math.unsignedMultiplyHigh(nextLong(), bound);
  }

  /** A number from 0 to {@code bound - 1}. */
  public int index(int bound) {
    return (int) below(bound);
  }
}
