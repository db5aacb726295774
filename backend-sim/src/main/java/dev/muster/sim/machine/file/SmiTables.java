package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the matrices of {@code nvidia-smi topo} in a text, and checks that they are whole. */
final class SmiTables {
  private static final Pattern MENTIONS_GPU = Pattern.compile("GPU[0-9]", Pattern.CASE_INSENSITIVE);
  private static final Pattern COMMAND =
      Pattern.compile("(?:-(?:p2p|p2pstatus)[ =]+|topo +-(?=mp))([rwnap]|mp)\\b");
  private static final Pattern NIC_LEGEND =
      Pattern.compile("\\b(NIC[0-9]{1,4}): {0,8}([\\w.-]{1,64})");
  private static final int MOST_WRAPS = 8;
  private static final String WHOLE = " Paste the whole output, with long lines unwrapped.";

  private final Paste paste;
  private final Source source;
  private final List<String> lines;
  private int next;

  private SmiTables(Paste paste) {
    this.paste = paste;
    this.source = paste.source();
    this.lines = paste.lines();
  }

  static List<SmiTable> find(Paste paste) {
    boolean any = MENTIONS_GPU.matcher(paste.source().text()).find();
    return any ? new SmiTables(paste).all() : List.of();
  }

  private List<SmiTable> all() {
    List<SmiTable> tables = new ArrayList<>();
    Line loneHeader = null;
    String capability = "";
    while (next < lines.size()) {
      String text = lines.get(next++);
      Matcher command = COMMAND.matcher(text);
      capability = command.find() ? command.group(1) : capability;
      if (!MENTIONS_GPU.matcher(text).find()) {
        continue;
      }
      Line line = Line.of(next, text);
      int first = firstColumn(line);
      if (first >= 0 && (isRow(line) || peek().filter(SmiTables::isRow).isPresent())) {
        tables.add(tableUnlessWrapped(line, first, capability, loneHeader));
        capability = "";
      } else if (first == 0 && line.size() > 1 && line.isGpu(line.size() - 1) && peek().isEmpty()) {
        throw withoutRows(line);
      } else if (first >= 0 && (line.isGpu(first + 1) || line.placeOf("Affinity") > 0)) {
        loneHeader = line;
      }
    }
    if (tables.isEmpty() && loneHeader != null) {
      throw withoutRows(loneHeader);
    }
    return tables;
  }

  /** A damaged matrix just below a header without rows is what a narrow terminal leaves. */
  private SmiTable tableUnlessWrapped(
      Line header, int first, String capability, @Nullable Line loneHeader) {
    try {
      if (isRow(header)) {
        throw source.error(
            header.number(), "this row is not among the columns of a header above it." + WHOLE);
      }
      return table(header, first, capability);
    } catch (MachineFileException damaged) {
      if (loneHeader == null || header.number() - loneHeader.number() > MOST_WRAPS) {
        throw damaged;
      }
      throw source.error(
          loneHeader.number(),
          "a terminal has wrapped this matrix. Run `nvidia-smi topo -m > FILE`, and give that file.");
    }
  }

  private MachineFileException withoutRows(Line header) {
    String label = header.upper(firstColumn(header));
    boolean ofAnotherKind =
        paste
            .nextWithWords(header.number() + 1)
            .filter(row -> row.placeOf(label) >= 0 && row.size() - row.placeOf(label) > 2)
            .filter(row -> row.placeOf("X") < 0)
            .isPresent();
    return source.error(
        header.number(),
        ofAnotherKind
            ? "this matrix does not say what joins the GPUs. Give the output of `nvidia-smi topo -m` or `rocm-smi --showtopo`."
            : "the matrix is cut off: no row follows its header." + WHOLE);
  }

  /**
   * Refuses a text that stops in the last row, before affinities that all rows above it have. A row
   * whose affinities are blank is whole.
   */
  private void checkEnd(List<SmiTable.Row> gpuRows) {
    SmiTable.Row last = gpuRows.getLast();
    int above =
        gpuRows.stream()
            .limit(gpuRows.size() - 1L)
            .mapToInt(row -> row.rest().size())
            .min()
            .orElse(0);
    boolean blank =
        last.rest().isEmpty()
            ? source.text().endsWith("\t\t")
            : last.rest().getFirst().afterBlankColumn();
    if (last.line() == lines.size()
        && !source.text().endsWith("\n")
        && !blank
        && last.rest().size() < above) {
      throw source.error(last.line(), "the last row is cut off before its affinities end." + WHOLE);
    }
  }

  /** Where the last run of GPU labels in a line starts, or -1. */
  private static int firstColumn(Line line) {
    int place = line.size() - 1;
    while (place >= 0 && !line.isGpu(place)) {
      place--;
    }
    while (place > 0 && line.isGpu(place - 1)) {
      place--;
    }
    return place;
  }

  /** A label and cells, with the diagonal among them: prose that names a link has none. */
  private static boolean isRow(Line line) {
    int label = firstColumn(line);
    return label >= 0 && isCell(line.upper(label + 1)) && line.placeOf("X") > label;
  }

  private static boolean isCell(String word) {
    return LinkWords.isLink(word) || SmiTable.PEER_WORDS.contains(word);
  }

  /** The next line that has words, which stays unread. */
  private Optional<Line> peek() {
    Optional<Line> line = paste.nextWithWords(next + 1);
    next = line.map(found -> found.number() - 1).orElse(lines.size());
    return line;
  }

  private SmiTable table(Line header, int first, String capability) {
    List<String> columns = new ArrayList<>();
    int place = first;
    for (; header.isGpu(place); place++) {
      columns.add(header.upper(place));
    }
    int gpus = columns.size();
    if (gpus > Machine.MAX_GPUS) {
      throw source.tooManyGpus(header.number());
    }
    for (; place < header.size() && !header.upper(place).matches("CPU.*|NUMA|GPU"); place++) {
      columns.add(header.words().get(place).text());
    }
    if (Set.copyOf(columns).size() < columns.size()) {
      throw source.error(header.number(), "the header names a column twice." + WHOLE);
    }
    int extra =
        (int)
            IntStream.range(place, header.size())
                .filter(p -> header.upper(p).matches(".*AFFINITY|ID"))
                .count();
    List<SmiTable.Row> rows = new ArrayList<>();
    for (int row = 0; row < columns.size(); row++) {
      // The GPUs' rows say all that is used, so the cards' rows may be left off altogether.
      if (row == gpus && peek().filter(line -> startsRow(line, columns.get(gpus))).isEmpty()) {
        break;
      }
      rows.add(row(columns, row, rows.isEmpty() ? header.number() : rows.getLast().line()));
    }
    paste.markRead(header.number(), rows.getLast().line());
    List<String> nics = named(columns.subList(gpus, columns.size()));
    SmiTable table =
        new SmiTable(
            source,
            header.number(),
            capability,
            columns.subList(0, gpus),
            nics,
            extra,
            rows.subList(0, gpus));
    check(table.isPeerTable(), columns, rows);
    checkEnd(table.rows());
    return table;
  }

  private static boolean startsRow(Line line, String label) {
    int place = line.placeOf(label);
    return place >= 0 && (place == line.size() - 1 || isCell(line.upper(place + 1)));
  }

  private SmiTable.Row row(List<String> columns, int row, int previousLine) {
    String label = columns.get(row);
    Line line = peek().orElse(null);
    if (line == null || line.placeOf(label) < 0) {
      throw source.error(
          line == null ? previousLine : line.number(),
          "the matrix is cut off: it has "
              + columns.size()
              + " columns, but the row of "
              + label
              + " is missing."
              + WHOLE);
    }
    next++;
    int start = line.placeOf(label) + 1;
    List<String> cells = new ArrayList<>();
    for (int place = start; cells.size() < columns.size(); place++) {
      String word = line.upper(place);
      if (word.isEmpty() || word.equals("N/A") || Character.isDigit(word.charAt(0))) {
        throw source.error(
            line.number(),
            "the row of %s is cut off: it has %s of %s cells, and none for %s.%s"
                .formatted(label, cells.size(), columns.size(), columns.get(cells.size()), WHOLE));
      }
      cells.add(word.equals("SOC") ? "SYS" : word);
    }
    if (isCell(line.upper(start + cells.size()))) {
      throw source.error(
          line.number(),
          "the row of " + label + " has more cells than the header has columns." + WHOLE);
    }
    return new SmiTable.Row(
        line.number(), cells, line.words().subList(start + cells.size(), line.size()));
  }

  private void check(boolean peerTable, List<String> columns, List<SmiTable.Row> rows) {
    for (int a = 0; a < rows.size(); a++) {
      for (int b = 0; b < columns.size(); b++) {
        String cell = rows.get(a).cells().get(b);
        String problem = null;
        if (cell.equals("X") != (a == b)) {
          problem = ", but X belongs on the diagonal and only there";
        } else if (a != b && peerTable && !SmiTable.PEER_WORDS.contains(cell)) {
          problem = ", which is not OK, CNS, GNS, TNS, NS, DR or U";
        } else if (!peerTable && !LinkWords.isLink(cell)) {
          problem = ", which is not " + LinkWords.KNOWN;
        } else if (b < a && !cell.equals(rows.get(b).cells().get(a))) {
          problem =
              ", but line %s has '%s' the other way, so the matrix is asymmetric"
                  .formatted(rows.get(b).line(), rows.get(b).cells().get(a));
        }
        if (problem != null) {
          throw source.error(
              rows.get(a).line(),
              columns.get(a)
                  + " to "
                  + columns.get(b)
                  + " is "
                  + Source.quote(cell)
                  + problem
                  + ". Paste the output unedited.");
        }
      }
    }
  }

  /** Replaces {@code NIC0} and the like by the names in the legend below, if it was kept. */
  private List<String> named(List<String> labels) {
    Map<String, String> legend = new HashMap<>();
    for (int n = next; n < lines.size() && legend.size() < labels.size(); n++) {
      if (MENTIONS_GPU.matcher(lines.get(n)).find()) {
        break;
      }
      Matcher entry = NIC_LEGEND.matcher(lines.get(n));
      if (entry.find()) {
        paste.markRead(n + 1, n + 1);
        legend.putIfAbsent(entry.group(1), entry.group(2));
      }
    }
    return labels.stream().map(label -> legend.getOrDefault(label, label)).toList();
  }
}
