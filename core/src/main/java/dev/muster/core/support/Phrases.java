package dev.muster.core.support;

import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Numbers as a message gives them. */
public final class Phrases {
  private static final int MAX_LISTED = 128;

  private Phrases() {}

  public static String of(Duration time) {
    return time.toMillis() % 1000 == 0 ? time.toSeconds() + " s" : time.toMillis() + " ms";
  }

  /** A program's own words, as part of a message's first line. */
  public static String oneLine(@Nullable String text) {
    return String.valueOf(text).strip().replaceAll("\\s*\\R\\s*", "; ");
  }

  /** Such as {@code rank 2} or {@code ranks 1, 3}. */
  public static String ranks(BitSet ranks) {
    return (ranks.cardinality() == 1 ? "rank " : "ranks ") + list(ranks.stream().boxed().toList());
  }

  public static String list(List<Integer> numbers) {
    return numbers.stream().limit(MAX_LISTED).map(String::valueOf).collect(Collectors.joining(", "))
        + (numbers.size() > MAX_LISTED ? " and " + (numbers.size() - MAX_LISTED) + " more" : "");
  }
}
