package dev.muster.cli.console;

/** Colours text for a terminal, or leaves it alone. */
public record Style(boolean coloured) {
  /** For pipes and files. */
  public static final Style PLAIN = new Style(false);

  /** Coloured if this process is on a terminal and {@code NO_COLOR} does not forbid it. */
  @SuppressWarnings("SystemConsoleNull") // It is null without a terminal on Java 25.
  public static Style ofTerminal() {
    java.io.Console terminal = System.console();
    return new Style(
        terminal != null
            && terminal.isTerminal()
            && System.getenv().getOrDefault("NO_COLOR", "").isEmpty()
            && !"dumb".equals(System.getenv("TERM")));
  }

  /** For headings. */
  public String bold(String text) {
    return paint("1", text);
  }

  /** For what matters less. */
  public String dim(String text) {
    return paint("2", text);
  }

  /** For what went well. */
  public String good(String text) {
    return paint("32", text);
  }

  /** For a fallback or a warning. */
  public String warning(String text) {
    return paint("33", text);
  }

  /** For a failure. */
  public String bad(String text) {
    return paint("31", text);
  }

  private String paint(String code, String text) {
    return coloured ? "\033[" + code + "m" + text + "\033[0m" : text;
  }
}
