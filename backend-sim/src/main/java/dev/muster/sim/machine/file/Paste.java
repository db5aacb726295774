package dev.muster.sim.machine.file;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A text without what terminals, browsers, mail and logs do to it. It remembers which of its lines,
 * numbered from 1, were read, so that none is dropped silently.
 */
final class Paste {
  private static final Pattern LINE_END = Pattern.compile("\r{1,3}\n|[\r\u0085\u2028\u2029]");

  /** The escape character, as itself and as programs show it. */
  private static final String ESCAPE =
      "(?:[\u001B\u241B\u2190\uFFFD]|\\^\\[|ESC|\\\\(?:e|033|x1[bB]|u001[bB]))";

  /** nvidia-smi underlines its header, and a paste often keeps all of that but the escape. */
  private static final Pattern TERMINAL_CODE =
      Pattern.compile(
          ESCAPE
              + "\\[[0-9;?]{0,40}[A-Za-z]|\\[[0-9;]{1,12}m|\u001B\\][^\u0007\u001B\n]{0,500}\u0007?|\u001B\\(B");

  private static final Pattern WORDS = Pattern.compile("[A-Za-z0-9]");

  /** Commands, legends and code fences, which say nothing of the machine. */
  private static final Pattern BOILERPLATE =
      Pattern.compile(
          "(?:nvidia|rocm)-smi(?: +[a-z-]\\S*+){0,4}\\s*+$|Legend:|```|GPU Topology:|ROCm S|Numa Nodes"
              + "|\\b(?:X|SYS|SOC|NODE|PHB|PXB|PIX|NV#|OK|[CGT]?NS|DR|U) += ");

  private static final int RANGES_SHOWN = 8;

  private final Source source;
  private final List<String> lines;
  private final BitSet read = new BitSet();

  Paste(Source pasted) {
    source = clean(pasted);
    lines = source.text().lines().toList();
  }

  Source source() {
    return source;
  }

  List<String> lines() {
    return lines;
  }

  String line(int number) {
    return lines.get(number - 1);
  }

  /** The first line from this one on that has a letter or a digit. */
  Optional<Line> nextWithWords(int from) {
    int number = from;
    while (number <= lines.size() && !WORDS.matcher(line(number)).find()) {
      number++;
    }
    return number <= lines.size() ? Optional.of(Line.of(number, line(number))) : Optional.empty();
  }

  void markRead(int first, int last) {
    read.set(first, last + 1);
  }

  void markUnread(int line) {
    read.clear(line);
  }

  boolean isRead(int line) {
    return read.get(line);
  }

  /** The description, with a note of the lines from which nothing was taken. */
  Described withUnreadLines(Described described) {
    List<int[]> ranges = new ArrayList<>();
    boolean inRange = false;
    for (int number = 1; number <= lines.size(); number++) {
      if (isRead(number)) {
        inRange = false;
      } else if (WORDS.matcher(line(number)).find() && !BOILERPLATE.matcher(line(number)).find()) {
        if (!inRange) {
          ranges.add(new int[] {number, number});
        }
        ranges.getLast()[1] = number;
        inRange = true;
      }
    }
    if (ranges.isEmpty()) {
      return described;
    }
    String shown =
        ranges.stream()
            .limit(RANGES_SHOWN)
            .map(range -> range[0] + (range[0] == range[1] ? "" : "-" + range[1]))
            .collect(Collectors.joining(", "));
    List<String> notes = new ArrayList<>(described.assumptions());
    notes.add(
        "Nothing was taken from "
            + (shown.matches("[0-9]+") ? "line " : "lines ")
            + shown
            + (ranges.size() > RANGES_SHOWN ? " and more." : "."));
    return new Described(described.machine(), notes);
  }

  private static Source clean(Source source) {
    // Each pass over a large text costs, and most texts need none.
    boolean plain =
        source.text().chars().allMatch(c -> (c >= ' ' && c <= '~') || c == '\n' || c == '\t');
    String text = plain ? source.text() : LINE_END.matcher(source.text()).replaceAll("\n");
    if (text.contains("\\nGPU") || text.contains("\\n GPU")) {
      // The matrix is inside a JSON or Python string, as logs of a command's output have it.
      text = text.replace("\\r", "").replace("\\n", "\n").replace("\\t", "\t");
    }
    if (!plain || text.contains("[")) {
      text = TERMINAL_CODE.matcher(text).replaceAll("");
    }
    text = text.replace("&nbsp;", " ");
    return new Source(source.name(), plain ? text : simplified(text));
  }

  private static String simplified(String text) {
    StringBuilder simple = new StringBuilder();
    Normalizer.normalize(text, Normalizer.Form.NFKC)
        .codePoints()
        .forEach(
            c -> {
              switch (Character.getType(c)) {
                case Character.CONTROL, Character.FORMAT ->
                    simple.append(c == '\n' ? "\n" : c == '\t' ? "\t" : "");
                case Character.SPACE_SEPARATOR -> simple.append(' ');
                case Character.DASH_PUNCTUATION -> simple.append('-');
                default -> simple.appendCodePoint(c);
              }
            });
    return simple.toString().replace('\u2212', '-').replace('\u201C', '"').replace('\u201D', '"');
  }
}
