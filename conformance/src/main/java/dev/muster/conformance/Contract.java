package dev.muster.conformance;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** RULES.md, which ships with the suite. */
public final class Contract {
  private static final Pattern RULE =
      Pattern.compile("^- \\*\\*(\\d+\\.\\d+) (.+?)\\.\\*\\*", Pattern.MULTILINE);

  private Contract() {}

  /** The whole text. */
  public static String text() {
    return resource("RULES.md");
  }

  /** Each rule's title by its number, in order. */
  public static Map<String, String> titles() {
    Map<String, String> titles = new LinkedHashMap<>();
    for (Matcher rule = RULE.matcher(text()); rule.find(); ) {
      if (titles.put(rule.group(1), rule.group(2).replace("`", "")) != null) {
        throw new IllegalStateException("RULES.md has two rules " + rule.group(1));
      }
    }
    return titles;
  }

  static String resource(String name) {
    try (var in = Objects.requireNonNull(Contract.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
