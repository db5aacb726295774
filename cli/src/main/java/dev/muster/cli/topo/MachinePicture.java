package dev.muster.cli.topo;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.cli.topo.Svg.Point;
import dev.muster.sim.machine.Machine;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Draws the ring with the other links across it, and beside it the matrix. */
final class MachinePicture {
  private static final String INK = "#1f2933";
  private static final String FAINT = "#616e7c";
  private static final List<String> NUMA_FILLS =
      List.of("#e4e7eb", "#e6dcf7", "#fdf0c5", "#d3eff2");
  private static final double MARGIN = 32;
  private static final double TOP = 112;
  private static final double NODE = 30;
  private static final double LABEL_ROOM = 40;
  private static final double CELL_WIDTH = 46;
  private static final double CELL_HEIGHT = 36;

  /** What carries a link's data. */
  private enum Way {
    NVLINK("NVLink", "#1a7f4b", "#d5f0df"),
    PCIE("PCIe peer access", "#2563c9", "#dbe7fb"),
    HOST("through host memory", "#c2570c", "#fde8d4");

    final String words;
    final String line;
    final String fill;

    Way(String words, String line, String fill) {
      this.words = words;
      this.line = line;
      this.fill = fill;
    }
  }

  private final Svg svg = new Svg();
  private final Machine machine;
  private final ChosenRing chosen;
  private final int ranks;
  private final double radius;
  private final Point centre;

  private MachinePicture(Machine machine, ChosenRing chosen) {
    this.machine = machine;
    this.chosen = chosen;
    this.ranks = chosen.ring().size();
    this.radius = Math.max(ranks <= 4 ? 110 : 150, ranks * 20.0);
    this.centre = new Point(MARGIN + LABEL_ROOM + radius, TOP + LABEL_ROOM + radius);
  }

  static String draw(Machine machine, ChosenRing chosen) {
    return new MachinePicture(machine, chosen).draw();
  }

  private String draw() {
    String summary = shortened(MachineText.summary(machine), 110);
    String title = shortened(machine.name(), 50);
    svg.text(new Point(MARGIN, 40), title, 22, INK, "start", true);
    svg.text(new Point(MARGIN, 67), summary, 13, FAINT, "start", false);
    svg.text(
        new Point(MARGIN, 86), "Simulated bring-up: " + chosen.how(), 13, FAINT, "start", false);
    chosen.links().forEach(this::chord);
    chosen.ringLinks().forEach(this::arrow);
    chosen.ring().forEach(this::node);
    double bottom = centre.y() + radius + LABEL_ROOM;
    Point matrix =
        new Point(
            centre.x() + radius + LABEL_ROOM + 80, centre.y() - (ranks - 0.6) * CELL_HEIGHT / 2);
    matrix(matrix);
    double legendEnd = legend(new Point(MARGIN, bottom + 30));
    double headingEnd = MARGIN + Math.max(title.length() * 15.0, summary.length() * 7.0);
    double width = Math.max(Math.max(legendEnd, headingEnd), matrix.x() + ranks * CELL_WIDTH);
    return svg.document(machine.name() + ": ring and links", width + MARGIN, bottom + 58);
  }

  private static String shortened(String text, int length) {
    return text.length() <= length ? text : text.substring(0, length - 3) + "...";
  }

  private Way way(Link link) {
    return ChosenRing.isThroughHost(link)
        ? Way.HOST
        : chosen.connection(machine, link).nvLinks() > 0 ? Way.NVLINK : Way.PCIE;
  }

  private double angle(int rank) {
    return 2 * Math.PI * (chosen.ring().indexOf(rank) + 0.5) / ranks;
  }

  /** Only device links cross the ring: every other pair has the host. */
  private void chord(Link link) {
    int apart = Math.abs(chosen.ring().indexOf(link.from()) - chosen.ring().indexOf(link.to()));
    if (link.from() < link.to() && apart > 1 && apart < ranks - 1 && way(link) != Way.HOST) {
      svg.path(
          "M"
              + centre.round(radius, angle(link.from()))
              + "L"
              + centre.round(radius, angle(link.to())),
          way(link).line,
          1.5,
          false,
          0.3);
    }
  }

  private void arrow(Link link) {
    double step = 2 * Math.PI / ranks;
    double from = angle(link.from()) + (NODE + 4) / radius;
    double tip = angle(link.from()) + step - (NODE + 3) / radius;
    double neck = tip - 12 / radius;
    Way way = way(link);
    String arc = "A" + Svg.number(radius) + " " + Svg.number(radius) + " 0 0 1 ";
    svg.path(
        "M" + centre.round(radius, from) + arc + centre.round(radius, neck + 1 / radius),
        way.line,
        4,
        way == Way.HOST,
        1);
    svg.add(
        "path",
        "",
        "d",
        "M"
            + centre.round(radius, tip)
            + "L"
            + centre.round(radius - 7, neck)
            + "L"
            + centre.round(radius + 7, neck)
            + "Z",
        "fill",
        way.line);
    double middle = angle(link.from()) + step / 2;
    Point label = centre.round(radius + 18 + 9 * Math.abs(Math.sin(middle)), middle);
    svg.text(label, chosen.connection(machine, link).label(), 12, way.line, "middle", true);
  }

  private void node(int rank) {
    int gpu = chosen.gpuOfRank().get(rank);
    int numa = machine.gpus().get(gpu).numaNode();
    Point at = centre.round(radius, angle(rank));
    svg.add(
        "circle",
        "",
        "cx",
        at.x(),
        "cy",
        at.y(),
        "r",
        NODE,
        "fill",
        NUMA_FILLS.get(Math.floorMod(numa, NUMA_FILLS.size())),
        "stroke",
        INK,
        "stroke-width",
        1.2);
    svg.text(at.plus(0, numa < 0 ? 0 : -6), "GPU " + gpu, 12.5, INK, "middle", true);
    if (numa >= 0) {
      svg.text(at.plus(0, 9), "NUMA " + numa, 9.5, FAINT, "middle", false);
    }
  }

  private void matrix(Point corner) {
    for (int rank = 0; rank < ranks; rank++) {
      String gpu = chosen.gpuOfRank().get(rank).toString();
      svg.text(corner.plus((rank + 0.5) * CELL_WIDTH - 2, -14), gpu, 12, INK, "middle", true);
      svg.text(
          corner.plus(-10, (rank + 0.5) * CELL_HEIGHT - 2), "GPU " + gpu, 12, INK, "end", true);
    }
    for (Link link : chosen.links()) {
      Point cell = corner.plus(link.to() * CELL_WIDTH, link.from() * CELL_HEIGHT);
      boolean self = link.from() == link.to();
      svg.box(
          cell,
          CELL_WIDTH - 4,
          CELL_HEIGHT - 4,
          self ? "#f5f7fa" : way(link).fill,
          chosen.isInRing(link) ? way(link).line : "none");
      svg.text(
          cell.plus(CELL_WIDTH / 2 - 2, CELL_HEIGHT / 2 - 2),
          chosen.connection(machine, link).label(),
          11.5,
          self ? FAINT : INK,
          "middle",
          chosen.isInRing(link));
    }
  }

  /** Returns where it ends on the right. */
  private double legend(Point start) {
    Map<Way, Set<LinkKind>> kinds = new EnumMap<>(Way.class);
    chosen.links().stream()
        .filter(link -> link.from() != link.to())
        .forEach(link -> kinds.computeIfAbsent(way(link), _ -> new TreeSet<>()).add(link.kind()));
    Point at = start;
    for (Map.Entry<Way, Set<LinkKind>> entry : kinds.entrySet()) {
      Way way = entry.getKey();
      String names =
          entry.getValue().stream().map(LinkKind::name).collect(Collectors.joining(", "));
      svg.path("M" + at + "h31", way.line, 4, way == Way.HOST, 1);
      svg.text(at.plus(40, -7), way.words, 13, INK, "start", false);
      svg.text(at.plus(40, 9), names, 10, FAINT, "start", false);
      at = at.plus(72 + Math.max(way.words.length(), names.length()) * 6.8, 0);
    }
    if (ranks > 1) {
      svg.box(at.plus(0, -10), 28, 20, "none", FAINT);
      svg.text(at.plus(38, 0), "a step of the ring", 13, INK, "start", false);
    }
    return at.x() + 160;
  }
}
