package dev.muster.core.support;

import java.time.Duration;
import java.util.BitSet;

/** Numbers as a message gives them. */
public final class Phrases {
  private Phrases() {}

  public static String of(Duration time) {
    return time.toMillis() % 1000 == 0 ? time.toSeconds() + " s" : time.toMillis() + " ms";
  }

  /** Such as {@code rank 2} or {@code ranks 1, 3}. */
  public static String ranks(BitSet ranks) {
    String list = ranks.toString();
    return (ranks.cardinality() == 1 ? "rank " : "ranks ") + list.substring(1, list.length() - 1);
  }
}
