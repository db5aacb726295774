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

  private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cf}\\p{Cc}&&[^\t\n]]");
  private static final Pattern ODD_SPACE = Pattern.compile("[\\p{Zs}&&[^ ]]|&nbsp;");
  private static final Pattern DASH = Pattern.compile("[\\p{Pd}\u2212&&[^-]]");
  private static final Pattern CURLY_QUOTE = Pattern.compile("[\u201C\u201D\u201E]");

  /** A matrix inside a JSON or Python string, as logs of a command's output have it. */
  private static final Pattern ESCAPED_ROW = Pattern.compile("\\\\n ?GPU[0-9]");

  private PastedText() {}

  static Source clean(Source source) {
    String text = LINE_END.matcher(source.text()).replaceAll("\n");
    if (ESCAPED_ROW.matcher(text).find()) {
      text = text.replace("\\r", "").replace("\\n", "\n").replace("\\t", "\t");
    }
    text = TERMINAL_CODE.matcher(text).replaceAll("");
    text = Normalizer.normalize(text, Normalizer.Form.NFKC);
    text = INVISIBLE.matcher(text).replaceAll("");
    text = ODD_SPACE.matcher(text).replaceAll(" ");
    text = DASH.matcher(text).replaceAll("-");
    return new Source(source.name(), CURLY_QUOTE.matcher(text).replaceAll("\""));
  }
}
