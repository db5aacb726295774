package dev.muster.harness.fault;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.IntStream;

/** Finds what a misspelt word was meant to be. */
final class Suggestions {
  private Suggestions() {}

  static String nearest(String word, Collection<String> known) {
    String lower = word.toLowerCase(Locale.ROOT);
    return Collections.min(
        known, Comparator.comparingInt(other -> edits(lower, other.toLowerCase(Locale.ROOT))));
  }

  private static int edits(String from, String to) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 0; i < from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j < row.length; j++) {
        int replace = diagonal + (from.charAt(i) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
