package dev.muster.sim.machine.file;

import java.text.Normalizer;
import java.util.regex.Pattern;

/** Undoes what terminals, browsers, mail and logs do to text. */
final class PastedText {
  private static final Pattern LINE_END = Pattern.compile("\r{1,3}\n|[\r\u0085\u2028\u2029]");

  /** The escape character, as itself and as programs show it. */
  private static final String ESCAPE =
      "(?:[\u001B\u241B\u2190\uFFFD]|\\^\\[|ESC|\\\\(?:e|033|x1[bB]|u001[bB]))";

  /** nvidia-smi underlines its header, and a paste often keeps all of that but the escape. */
  private static final Pattern TERMINAL_CODE =
      Pattern.compile(
          ESCAPE
              + "\\[[0-9;?]{0,40}[A-Za-z]|\\[[0-9;]{1,12}m|\u001B\\][^\u0007\u001B\n]{0,500}\u0007?|\u001B\\(B");

  private PastedText() {}

  static Source clean(Source source) {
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
