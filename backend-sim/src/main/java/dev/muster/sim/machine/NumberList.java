package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sets of small numbers as Linux writes lists of CPUs: {@code 0-3,8,10-11}. */
@Internal
public final class NumberList {
  private static final Pattern RANGE = Pattern.compile("([0-9]{1,9})(?:-([0-9]{1,9}))?");

  private NumberList() {}

  /**
   * The numbers, ascending. Blank text is the empty list.
   *
   * @throws IllegalArgumentException if the text is no such list, or goes past {@link
   *     NumaNode#MAX_CPUS}
   */
  public static List<Integer> parse(String text) {
    BitSet numbers = new BitSet();
    for (String part : text.isBlank() ? new String[0] : text.split(",", -1)) {
      Matcher range = RANGE.matcher(part.strip());
      Require.that(range.matches(), "it is not a list of numbers like 0-3,8");
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      Require.that(first <= last, "the range " + range.group() + " runs backwards");
      Require.within("a number in a list", last, 0, NumaNode.MAX_CPUS - 1);
      numbers.set(first, last + 1);
    }
    return numbers.stream().boxed().toList();
  }

  /** The shortest text for these numbers. */
  public static String format(Collection<Integer> numbers) {
    BitSet set = new BitSet();
    numbers.forEach(set::set);
    List<String> ranges = new ArrayList<>();
    int first = set.nextSetBit(0);
    while (first >= 0) {
      int end = set.nextClearBit(first);
      ranges.add(end == first + 1 ? Integer.toString(first) : first + "-" + (end - 1));
      first = set.nextSetBit(end);
    }
    return String.join(",", ranges);
  }
}
