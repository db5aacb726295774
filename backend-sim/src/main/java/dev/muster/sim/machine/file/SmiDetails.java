package dev.muster.sim.machine.file;

import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a paste says beside its matrices: the output of {@code nvidia-smi} alone, and with {@code
 * -L}, {@code -q}, {@code --query-gpu} or {@code nvlink -s}.
 */
final class SmiDetails {
  private static final int LONGEST_LINE = 400;
  private static final String UUID_TEXT = "(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})";
  private static final String BUS_ID = "(\\p{XDigit}{4,8}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7])";
  private static final Pattern CSV_HEADER =
      Pattern.compile("[a-z_.]++(?: \\[[^]]++])?(?:, ?[a-z_.]++(?: \\[[^]]++])?)++");

  /** A kind of line, and what to make of it. */
  private record Rule(Pattern pattern, Consumer<MatchResult> action) {
    Rule(String pattern, Consumer<MatchResult> action) {
      this(Pattern.compile(pattern), action);
    }
  }

  private final Paste paste;
  private final SortedMap<Integer, SmiGpu> gpus = new TreeMap<>();
  private Optional<String> release = Optional.empty();
  private Optional<Integer> version = Optional.empty();
  private List<String> csvColumns = List.of();
  private int csvRows;
  private int queryBlocks;
  private int line;

  /** The GPU that the last heading named, to which the lines below it belong. */
  private @Nullable SmiGpu current;

  private final List<Rule> rules =
      List.of(
          new Rule(
              "(?i)driver version\\s*+:\\s*+([0-9]{3}(?:\\.[0-9]{1,4}){1,2})\\b",
              m -> release = Optional.of(m.group(1))),
          new Rule(
              "CUDA Version\\s*+:\\s*+([1-9][0-9]?)\\.([0-9])\\b",
              m -> version = Optional.of(number(m, 1) * 1000 + number(m, 2) * 10)),
          new Rule(
              "(?i)determine the device handle for GPU ?(?:([0-9]{1,3}): )?"
                  + BUS_ID
                  + ": (?:Unknown Error|GPU is lost)",
              this::lost),
          // -L and nvlink -s, and the reports of PyTorch and vLLM
          new Rule(
              "\\bGPU ([0-9]{1,6}): (\\S.*?) \\(UUID: GPU-" + UUID_TEXT,
              m -> identify(select(number(m, 1)), m.group(2), m.group(3))),
          new Rule(
              "\\bGPU ([0-9]{1,6}): ((?:NVIDIA|Tesla|GeForce|Quadro)[\\w -]*\\w)\\s*+(?:$|\\(UUID)",
              m -> select(number(m, 1)).name(m.group(2))),
          new Rule(
              "\\bMIG (?:[0-9]c\\.)?([1-7])g\\.([1-9][0-9]{0,3})gb\\S*+\\s++Device\\s++([0-9]{1,2}):(?: \\(UUID: MIG-"
                  + UUID_TEXT
                  + ")?",
              m ->
                  current()
                      .slice(number(m, 3))
                      .listed(number(m, 1), number(m, 2), uuid(m.group(4)))),
          new Rule(
              "\\bLink ([0-9]{1,2}): (?:([0-9]{1,4}(?:\\.[0-9]{1,9})?) GB/s|<inactive>)",
              m ->
                  current()
                      .nvLink(
                          number(m, 1), m.group(2) == null ? 0 : Double.parseDouble(m.group(2)))),
          new Rule("all links are inActive", _ -> current().allNvLinksDown()),
          // the table of nvidia-smi alone
          new Rule(
              "\\|\\s*+([0-9]{1,6})\\s++(\\S.*?)\\s++(?:On|Off|TCC|WDDM)\\s*+\\|\\s*+"
                  + BUS_ID
                  + "\\s++\\S++\\s*+\\|\\s*+([^\\s|]++)",
              m -> select(number(m, 1)).name(m.group(2)).busId(m.group(3)).eccErrors(m.group(4))),
          new Rule(
              "MiB\\s*+/\\s*+([1-9][0-9]{0,8})MiB\\s*+\\|.*\\s(Default|E\\. Process|Prohibited)",
              m -> computeMode(current().memory(number(m, 1)), m.group(2))),
          new Rule(
              "\\|\\s*+([0-9]{1,6})(?:\\s++[0-9]++){2}\\s++([0-9]{1,2})\\s*+\\|\\s*+[0-9]++MiB\\s*+/\\s*+([1-9][0-9]{0,8})MiB\\s*+\\|\\s*+([1-9][0-9]{0,3})",
              m -> select(number(m, 1)).slice(number(m, 2)).sized(number(m, 3), number(m, 4))),
          // -q
          new Rule("\\bGPU " + BUS_ID + "\\s*+$", m -> selectAt(m.group(1))),
          new Rule("Product Name\\s++: (\\S.*)", m -> current().name(m.group(1).strip())),
          new Rule("GPU UUID\\s++: GPU-" + UUID_TEXT, m -> identify(current(), "", m.group(1))),
          new Rule("Compute Mode\\s++: (\\w++)", m -> computeMode(current(), m.group(1))),
          new Rule("\\bTotal\\s++: ([1-9][0-9]{0,8}) MiB", this::total));

  private SmiDetails(Paste paste) {
    this.paste = paste;
  }

  static SmiDetails read(Paste paste) {
    SmiDetails details = new SmiDetails(paste);
    for (int line = 1; line <= paste.lines().size(); line++) {
      if (!paste.isRead(line) && paste.line(line).length() <= LONGEST_LINE) {
        details.readLine(line);
      }
    }
    return details;
  }

  /** By the index that nvidia-smi gives each. */
  SortedMap<Integer, SmiGpu> gpus() {
    return gpus;
  }

  Optional<CudaDriver> driver() {
    return version
        .map(CudaDriver::of)
        .map(driver -> release.map(driver::withRelease).orElse(driver))
        .or(() -> release.map(CudaDriver::ofRelease));
  }

  private void readLine(int number) {
    line = number;
    String text = paste.line(number).strip();
    if (readCsv(text)) {
      paste.markRead(number, number);
    } else if (text.indexOf(':') >= 0 || text.indexOf('|') >= 0) {
      for (Rule rule : rules) {
        Matcher match = rule.pattern().matcher(text);
        if (match.find()) {
          paste.markRead(number, number);
          rule.action().accept(match);
        }
      }
    }
  }

  private boolean readCsv(String text) {
    List<String> cells = List.of(text.split(", ?", -1));
    if (CSV_HEADER.matcher(text).matches() && cells.contains("name")) {
      csvColumns = cells;
      csvRows = 0;
      return true;
    } else if (cells.size() != csvColumns.size()) {
      csvColumns = List.of();
      return false;
    }
    Map<String, String> row = new TreeMap<>();
    csvColumns.forEach(column -> row.put(column, cells.get(row.size())));
    String index = cell(row, "index", "([0-9]{1,6})").orElse(Integer.toString(csvRows++));
    SmiGpu gpu = select(Integer.parseInt(index));
    cell(row, "name", "(.+)").ifPresent(gpu::name);
    cell(row, "uuid", "GPU-" + UUID_TEXT).ifPresent(uuid -> identify(gpu, "", uuid));
    cell(row, "pci.bus_id", BUS_ID).ifPresent(gpu::busId);
    cell(row, "memory.total [MiB]", "([1-9][0-9]{0,8})(?: MiB)?")
        .ifPresent(mebibytes -> gpu.memory(Integer.parseInt(mebibytes)));
    cell(row, "compute_mode", "(\\w+)").ifPresent(mode -> computeMode(gpu, mode));
    release = cell(row, "driver_version", "([0-9]{3}\\.[0-9.]+)").or(() -> release);
    return true;
  }

  private static Optional<String> cell(Map<String, String> row, String column, String pattern) {
    Matcher value = Pattern.compile(pattern).matcher(row.getOrDefault(column, ""));
    return value.matches() ? Optional.of(value.group(1)) : Optional.empty();
  }

  /** Several sections of {@code -q} have a total. A GPU's own follows those of its slices. */
  private void total(MatchResult match) {
    if (line > 1 && paste.line(line - 1).contains("FB Memory Usage")) {
      current().memory(number(match, 1));
    } else {
      paste.markUnread(line);
    }
  }

  private SmiGpu select(int index) {
    if (!gpus.containsKey(index) && gpus.size() == Machine.MAX_GPUS) {
      throw paste.source().tooManyGpus(line);
    }
    current = gpus.computeIfAbsent(index, _ -> new SmiGpu());
    return current;
  }

  /** {@code -q} gives no index, and lists the GPUs in the order of their indices. */
  private void selectAt(String busId) {
    int order = queryBlocks++;
    select(indexAt(busId).orElse(order)).busId(busId);
  }

  /** Older drivers give no index, and print this line in the GPU's turn. */
  private void lost(MatchResult match) {
    int next = gpus.isEmpty() ? 0 : gpus.lastKey() + 1;
    select(match.group(1) != null ? number(match, 1) : indexAt(match.group(2)).orElse(next))
        .busId(match.group(2))
        .lost();
  }

  private Optional<Integer> indexAt(String busId) {
    return gpus.entrySet().stream()
        .filter(entry -> entry.getValue().isAt(busId))
        .map(Map.Entry::getKey)
        .findFirst();
  }

  /** A line that no heading has given to a GPU is left unread. */
  private SmiGpu current() {
    if (current == null) {
      paste.markUnread(line);
      return new SmiGpu();
    }
    return current;
  }

  private void identify(SmiGpu gpu, String name, String uuid) {
    if (!gpu.name(name).uuid(UUID.fromString(uuid))) {
      throw paste
          .source()
          .error(line, "this GPU had another UUID further up. Keep one machine in a file.");
    }
  }

  private static void computeMode(SmiGpu gpu, String word) {
    gpu.computeMode(
        switch (word.toUpperCase(Locale.ROOT).charAt(0)) {
          case 'E' -> Gpu.ComputeMode.EXCLUSIVE_PROCESS;
          case 'P' -> Gpu.ComputeMode.PROHIBITED;
          default -> Gpu.ComputeMode.DEFAULT;
        });
  }

  private static Optional<UUID> uuid(@Nullable String text) {
    return Optional.ofNullable(text).map(UUID::fromString);
  }

  private static int number(MatchResult match, int group) {
    return Integer.parseInt(match.group(group));
  }
}
