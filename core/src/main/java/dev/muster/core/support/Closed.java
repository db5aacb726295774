package dev.muster.core.support;

import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** A rank's news of which shared things it has closed, by their numbers. */
public record Closed(SortedSet<Long> numbers) {
  /** Bounds the news in one round; the rest is told in the next. */
  private static final int MAX_TOLD = 4096;

  /** The first of these. */
  public static Closed among(SortedSet<Long> all) {
    return new Closed(new TreeSet<>(all.stream().limit(MAX_TOLD).toList()));
  }

  public static Closed read(WireReader in) {
    SortedSet<Long> numbers = new TreeSet<>();
    for (int left = in.getInt(); left > 0; left--) {
      numbers.add(in.getLong());
    }
    return new Closed(numbers);
  }

  /** What every rank has closed, and so can be freed. */
  public static Set<Long> byAll(List<Closed> news) {
    Set<Long> common = new TreeSet<>(news.getFirst().numbers);
    news.forEach(each -> common.retainAll(each.numbers));
    return common;
  }

  public WireWriter write() {
    WireWriter out = new WireWriter().putInt(numbers.size());
    numbers.forEach(out::putLong);
    return out;
  }
}
