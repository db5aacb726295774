package dev.muster.core.support;

import java.time.Duration;
import java.util.BitSet;
import java.util.stream.Collectors;

/** Numbers as a message gives them. */
public final class Phrases {
  private static final int MAX_LISTED = 128;

  private Phrases() {}

  public static String of(Duration time) {
    return time.toMillis() % 1000 == 0 ? time.toSeconds() + " s" : time.toMillis() + " ms";
  }

  /** Such as {@code rank 2} or {@code ranks 1, 3}. */
  public static String ranks(BitSet ranks) {
    int count = ranks.cardinality();
    String list =
        ranks.stream()
            .limit(MAX_LISTED)
            .mapToObj(Integer::toString)
            .collect(Collectors.joining(", "));
    return (count == 1 ? "rank " : "ranks ")
        + list
        + (count > MAX_LISTED ? " and " + (count - MAX_LISTED) + " more" : "");
  }
}
