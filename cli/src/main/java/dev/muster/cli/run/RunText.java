package dev.muster.cli.run;

import dev.muster.Backend;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Phase;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Table;
import dev.muster.cli.console.Units;
import dev.muster.harness.Breach;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.worker.Census;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A run, for a person. */
final class RunText {
  private static final int LABEL_WIDTH = 8;
  private static final int WIDEST_MATRIX = 16;
  private static final int MOST_PAIRS = 12;
  private static final int MOST_RANKS_NAMED = 32;

  private final RunSummary summary;
  private final Run run;
  private final Style style;
  private final StringBuilder text = new StringBuilder();

  RunText(RunSummary summary, Style style) {
    this.summary = summary;
    this.run = summary.run();
    this.style = style;
  }

  String render(String heading) {
    text.append(style.bold(heading)).append('\n');
    if (!summary.ring().isEmpty()) {
      section("Ring", ring());
      section("Links", links());
      section("Phases", phases());
    }
    section(
        "Faults",
        run.injectedFaults().stream().map(injected -> injected.fault().toString()).toList());
    section("Ranks", failures());
    section("Audit", audit());
    return text.append('\n').append(verdict()).append('\n').toString();
  }

  private void section(String label, List<String> lines) {
    text.append(lines.isEmpty() ? "" : "\n");
    String margin = style.bold(label) + " ".repeat(LABEL_WIDTH - label.length());
    for (String line :
        lines.stream().flatMap(each -> each.isEmpty() ? Stream.of("") : each.lines()).toList()) {
      text.append((margin + line).stripTrailing()).append('\n');
      margin = " ".repeat(LABEL_WIDTH);
    }
  }

  private List<String> ring() {
    return List.of(
        abridged(summary.ring(), " > ")
            + (summary.isRingDirect() ? style.dim("   (ring-direct)") : ""));
  }

  private List<String> links() {
    List<Link> links = summary.links();
    List<String> lines = new ArrayList<>();
    if (!links.isEmpty() && run.layout().ranks() <= WIDEST_MATRIX) {
      lines.addAll(matrix(links));
      lines.add("");
    }
    for (LinkKind kind : LinkKind.values()) {
      List<Link> pairs = pairs(links.stream().filter(link -> link.kind() == kind));
      long cuMem = pairs.stream().filter(Link::cuMem).count();
      if (!pairs.isEmpty()) {
        String how =
            cuMem == 0 ? "" : cuMem == pairs.size() ? ", by cuMem" : ", " + cuMem + " by cuMem";
        lines.add(
            letter(kind) + "  " + words(kind) + ": " + Units.count(pairs.size(), "pair") + how);
        lines.addAll(reasons(pairs));
      }
    }
    return lines;
  }

  private List<String> matrix(List<Link> links) {
    int ranks = run.layout().ranks();
    List<Integer> devices = summary.job().devices();
    Table table = new Table("r");
    List<String> heading =
        new ArrayList<>(devices.isEmpty() ? List.of("rank") : List.of("GPU", "rank"));
    IntStream.range(0, ranks).forEach(rank -> heading.add(Integer.toString(rank)));
    table.add(heading.stream().map(style::dim).toList());
    for (int from = 0; from < ranks; from++) {
      List<String> row = new ArrayList<>(Collections.nCopies(ranks, style.dim(".")));
      for (Link link : links) {
        if (link.from() == from) {
          row.set(link.to(), letter(link.kind()));
        }
      }
      row.addFirst(style.dim(Integer.toString(from)));
      if (!devices.isEmpty()) {
        row.addFirst(style.dim(devices.get(from).toString()));
      }
      table.add(row);
    }
    return table.lines();
  }

  private List<String> reasons(List<Link> pairs) {
    Map<String, List<String>> byReason = new LinkedHashMap<>();
    for (Link link : pairs) {
      if (!link.reason().isEmpty()) {
        byReason
            .computeIfAbsent(link.reason(), _ -> new ArrayList<>())
            .add(link.from() + "-" + link.to());
      }
    }
    List<String> lines = new ArrayList<>();
    byReason.forEach(
        (reason, named) -> {
          boolean all = named.size() == pairs.size();
          String more =
              named.size() > MOST_PAIRS ? " and " + (named.size() - MOST_PAIRS) + " more" : "";
          String which = joined(named.subList(0, Math.min(named.size(), MOST_PAIRS)), " ") + more;
          lines.add("   " + (all ? "" : which + ": ") + reason);
        });
    return lines;
  }

  /** One link for each two ranks, of which one may have failed before it could tell of its end. */
  private static List<Link> pairs(Stream<Link> links) {
    Map<Long, Link> byPair = new TreeMap<>();
    links.forEach(
        link ->
            byPair.putIfAbsent(
                (long) Math.min(link.from(), link.to()) * Backend.MAX_RANKS_ACROSS_HOSTS
                    + Math.max(link.from(), link.to()),
                link));
    return List.copyOf(byPair.values());
  }

  private String letter(LinkKind kind) {
    return switch (kind) {
      case DIRECT_DEVICE -> style.good("D");
      case IPC_DEVICE -> style.good("I");
      case ZERO_COPY_HOST -> style.warning("Z");
      case NETWORK -> style.warning("N");
      case SHARED_HOST -> summary.job().onGpus() ? style.warning("S") : style.good("S");
    };
  }

  private String words(LinkKind kind) {
    return switch (kind) {
      case DIRECT_DEVICE -> "direct device";
      case IPC_DEVICE -> "IPC device";
      case ZERO_COPY_HOST -> "zero-copy host";
      case SHARED_HOST -> "shared host";
      case NETWORK -> "network (" + summary.network().orElseThrow() + ")";
    };
  }

  private List<String> phases() {
    List<Phase> phases = summary.phases();
    boolean virtual = summary.job().backend() == BackendKind.SIM;
    return List.of(
        joined(phases.stream().map(p -> p.name() + " " + Units.format(p.time())).toList(), " + ")
            + " = "
            + Units.format(RunSummary.total(phases))
            + (virtual ? style.dim(" (virtual)") : ""));
  }

  /** Ranks that ended alike share a line. */
  private List<String> failures() {
    Map<String, List<Integer>> byEnding = new LinkedHashMap<>();
    for (Outcome outcome : run.succeeded() ? List.<Outcome>of() : run.outcomes()) {
      String message = outcome.message();
      String rest =
          message.startsWith(outcome.label())
              ? message.substring(outcome.label().length())
              : " " + message;
      String code = outcome.succeeded() ? style.good(outcome.label()) : style.bad(outcome.label());
      byEnding.computeIfAbsent(code + rest, _ -> new ArrayList<>()).add(outcome.rank());
    }
    Table table = new Table("l");
    byEnding.forEach((ending, ranks) -> table.add(abridged(ranks, ","), ending));
    return table.lines();
  }

  private List<String> audit() {
    List<String> lines = new ArrayList<>();
    for (Breach breach : summary.breaches()) {
      lines.add(style.bad(breach.toString()));
    }
    if (lines.isEmpty()) {
      lines.add("no leak, no hang" + (run.injectedFaults().isEmpty() ? "" : ", no wrong blame"));
    }
    run.refused().forEach(held -> lines.add(style.warning("not released: ") + held));
    run.orphans().forEach(held -> lines.add(style.warning("left for the next job: ") + held));
    if (summary.censuses().size() == 2) {
      Map<Census.Kind, Long> after = summary.censuses().getLast().counts();
      Table table = new Table("lr");
      table.add(
          "",
          style.dim("after warm-up"),
          style.dim("after " + summary.script().rounds() + " rounds"));
      summary
          .censuses()
          .getFirst()
          .counts()
          .forEach(
              (kind, before) ->
                  table.add(kind.toString(), before.toString(), String.valueOf(after.get(kind))));
      lines.addAll(table.lines());
    }
    return lines;
  }

  private String verdict() {
    String hash = run.traceHash();
    String trace =
        hash.isEmpty() ? "" : style.dim("  Seed " + run.trial().seed() + ", trace " + hash + ".");
    if (!summary.isOk()) {
      return style.bad("FAILED") + trace;
    }
    int restarts = summary.restarts();
    return style.good("OK")
        + (summary.script().window().isPresent()
            ? "  Window and shared objects with "
            : "  All-reduce of ")
        + Units.format(summary.job().bytes())
        + " right in every element"
        + (restarts == 0 ? "." : ", after " + Units.count(restarts, "restart") + ".")
        + trace;
  }

  private static String abridged(List<Integer> ranks, String separator) {
    return ranks.size() <= MOST_RANKS_NAMED
        ? joined(ranks, separator)
        : joined(ranks.subList(0, MOST_PAIRS), separator)
            + separator
            + "..."
            + separator
            + ranks.getLast()
            + " ("
            + ranks.size()
            + " ranks)";
  }

  private static String joined(List<?> items, String separator) {
    return items.stream().map(String::valueOf).collect(Collectors.joining(separator));
  }
}
