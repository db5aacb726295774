package dev.muster.sim.machine.file;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A line as words and lists of numbers. All else separates them, so that quoting, Markdown and
 * table rules need no handling.
 */
record Line(int number, String text, List<Line.Word> words) {
  private static final Pattern WORD =
      Pattern.compile("[0-9][0-9,-]*+(?![A-Za-z])|[A-Za-z0-9][A-Za-z0-9_./#-]*+");
  private static final Pattern GPU = Pattern.compile("GPU[0-9]{1,6}");
  private static final Pattern COMMA_SEPARATED = Pattern.compile("GPU[0-9]+,");

  private static final String PATH = "SYS|NODE|PIX|PXB|PHB";

  /** The places where a terminal has swallowed the tab between two headings or two cells. */
  private static final Pattern LOST_TAB =
      Pattern.compile(
          "(?<=[0-9])(?=GPU[0-9]|NIC[0-9]|CPU|mlx|irdma|bnxt|roce|hfi|ib[0-9p]|NV[0-9]|%1$s)"
                  .formatted(PATH)
              + "|(?<=%1$s)(?=[0-9]|NV[0-9]|%1$s)|(?<=Affinity)(?=NUMA|GPU)".formatted(PATH));

  /** Enough for a row at the limits. Longer lines are refused for their GPUs or are no table. */
  private static final int MAX_WORDS = 8192;

  /** A word, and whether the gap before it is wide enough to hold an empty column. */
  record Word(String text, boolean afterBlankColumn) {}

  static Line of(int number, String joined) {
    String text = LOST_TAB.matcher(joined).replaceAll(" ");
    boolean csv = COMMA_SEPARATED.matcher(text).find();
    Matcher word = WORD.matcher(csv ? commasToTabs(text) : text);
    List<Word> words = new ArrayList<>();
    int end = 0;
    while (words.size() < MAX_WORDS && word.find()) {
      String gap = text.substring(end, word.start());
      words.add(
          new Word(word.group(), gap.indexOf('\t') != gap.lastIndexOf('\t') || gap.length() >= 12));
      end = word.end();
    }
    return new Line(number, text, words);
  }

  private static String commasToTabs(String text) {
    char[] chars = text.toCharArray();
    boolean quoted = false;
    for (int i = 0; i < chars.length; i++) {
      quoted ^= chars[i] == '"';
      chars[i] = chars[i] == ',' && !quoted ? '\t' : chars[i];
    }
    return new String(chars);
  }

  int size() {
    return words.size();
  }

  /** A word in upper case, or nothing past the end. */
  String upper(int place) {
    return place < words.size() ? words.get(place).text().toUpperCase(Locale.ROOT) : "";
  }

  boolean isGpu(int place) {
    return GPU.matcher(upper(place)).matches();
  }

  /** The last place of a word, whatever its case, or -1. A prompt or a log's prefix comes first. */
  int placeOf(String label) {
    int place = words.size() - 1;
    while (place >= 0 && !words.get(place).text().equalsIgnoreCase(label)) {
      place--;
    }
    return place;
  }
}
