package dev.muster.cli.console;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Text in aligned columns. Colours take no room. */
public final class Table {
  private static final Pattern COLOUR = Pattern.compile("\033\\[[0-9]*m");

  private final String alignment;
  private final List<List<String>> rows = new ArrayList<>();

  /** A table with an {@code l} or an {@code r} for each column, the last of which repeats. */
  public Table(String alignment) {
    this.alignment = alignment;
  }

  /** Adds a row. */
  public void add(String... cells) {
    add(List.of(cells));
  }

  /** Adds a row. */
  public void add(List<String> cells) {
    rows.add(cells);
  }

  /** The lines, without their ends. */
  public List<String> lines() {
    int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
    for (List<String> row : rows) {
      for (int column = 0; column < row.size(); column++) {
        widths[column] = Math.max(widths[column], width(row.get(column)));
      }
    }
    List<String> lines = new ArrayList<>();
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < row.size(); column++) {
        String cell = row.get(column);
        String gap = " ".repeat(widths[column] - width(cell));
        boolean left = alignment.charAt(Math.min(column, alignment.length() - 1)) == 'l';
        line.append(left ? cell + gap : gap + cell).append("  ");
      }
      lines.add(line.toString().stripTrailing());
    }
    return lines;
  }

  private static int width(String cell) {
    return COLOUR.matcher(cell).replaceAll("").length();
  }
}
