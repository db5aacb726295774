package dev.muster.sim.machine.file;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/** The words of a machine file. */
final class Spelling {
  private Spelling() {}

  /** {@code WRITES_DROPPED} is written {@code writes-dropped}. */
  static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** What to write instead of a wrong word. */
  static String advice(String wrong, List<String> right) {
    String guess =
        right.stream()
            .filter(word -> resembles(plain(wrong), plain(word)))
            .min(Comparator.comparingInt(word -> Math.abs(word.length() - wrong.length())))
            .map(word -> "Did you mean \"" + word + "\"? ")
            .orElse("");
    return guess + "The choices are " + String.join(", ", right) + ".";
  }

  private static String plain(String word) {
    return word.toLowerCase(Locale.ROOT).replaceAll("[-_ ]", "");
  }

  /** Whether two words differ only in one stretch of up to two letters. */
  private static boolean resembles(String a, String b) {
    int shorter = Math.min(a.length(), b.length());
    int head = 0;
    while (head < shorter && a.charAt(head) == b.charAt(head)) {
      head++;
    }
    int tail = 0;
    while (head + tail < shorter
        && a.charAt(a.length() - 1 - tail) == b.charAt(b.length() - 1 - tail)) {
      tail++;
    }
    return head + tail >= 2 && Math.max(a.length(), b.length()) - head - tail <= 2;
  }
}
