package dev.muster.cli.grid;

import dev.muster.cli.console.Table;
import dev.muster.grid.Extents;
import dev.muster.grid.Placement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A placement in text: planes of the last two axes, with a line wherever a link leaves its node.
 */
record GridPicture(Placement placement, List<String> hosts) {
  private static final int MAX_DRAWN = 1024;
  private static final int WIDTH = 100;
  private static final String GAP = "     ";

  String draw(String reason) {
    Extents extents = placement.extents();
    Table facts = new Table("l");
    facts.add("grid", extents + " (" + extents.volume() + " ranks)");
    facts.add("block", placement.block() + " (" + reason + ")");
    facts.add(
        "nodes",
        placement.nodeGrid() + (placement.hypercubeAddresses().isEmpty() ? "" : hypercube()));
    facts.add("links", placement.offNodeLinks() + " of " + placement.links() + " leave their node");
    List<String> lines = new ArrayList<>(facts.lines());
    lines.add("");
    if (extents.volume() > MAX_DRAWN) {
      lines.add(
          "Grids of more than " + MAX_DRAWN + " ranks are not drawn. --json lists every new rank.");
    } else {
      lines.addAll(planes());
      lines.addAll(hostTable());
    }
    return String.join("\n", lines).stripTrailing() + "\n";
  }

  private String hypercube() {
    List<Integer> addresses = placement.hypercubeAddresses();
    return " (a hypercube from address "
        + addresses.getFirst()
        + (addresses.getFirst() % addresses.size() == 0
            ? "; neighbours are one hop apart)"
            : ", no multiple of " + addresses.size() + ", so steps may take several hops)");
  }

  private List<String> planes() {
    Extents extents = placement.extents();
    int[] oldRanks = new int[extents.volume()];
    for (int rank = 0; rank < oldRanks.length; rank++) {
      oldRanks[placement.newRanks().get(rank)] = rank;
    }
    int area = fromEnd(extents, 1) * fromEnd(extents, 2);
    List<List<String>> planes =
        IntStream.range(0, oldRanks.length / area)
            .mapToObj(plane -> plane(plane * area, oldRanks))
            .toList();
    int width = planes.stream().flatMap(List::stream).mapToInt(String::length).max().orElseThrow();
    int abreast = Math.clamp(WIDTH / (width + GAP.length()), 1, fromEnd(extents, 3));
    List<String> lines =
        new ArrayList<>(
            List.of(
                "The old rank at each position, with lines between nodes. New ranks count along the rows.",
                ""));
    for (int first = 0; first < planes.size(); first += abreast) {
      List<List<String>> band = planes.subList(first, Math.min(first + abreast, planes.size()));
      for (int line = 0; line < band.getFirst().size(); line++) {
        int at = line;
        lines.add(
            band.stream()
                .map(plane -> ("%-" + width + "s").formatted(plane.get(at)))
                .collect(Collectors.joining(GAP))
                .stripTrailing());
      }
      lines.add("");
    }
    return lines;
  }

  private List<String> plane(int first, int[] oldRanks) {
    Extents extents = placement.extents();
    List<String> lines = new ArrayList<>();
    if (extents.axes() > 2) {
      lines.add(
          extents.coordinatesOf(first).stream()
                  .limit(extents.axes() - 2)
                  .map(each -> each + ",")
                  .collect(Collectors.joining())
              + "*,*");
    }
    String cell = "%" + Integer.toString(oldRanks.length - 1).length() + "d";
    int columns = fromEnd(extents, 1);
    for (int row = 0; row < fromEnd(extents, 2); row++) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < columns; column++) {
        line.append(column == 0 ? "" : column % fromEnd(placement.block(), 1) == 0 ? " | " : " ");
        line.append(String.format(Locale.ROOT, cell, oldRanks[first + row * columns + column]));
      }
      if (row > 0 && row % fromEnd(placement.block(), 2) == 0) {
        lines.add(line.toString().replaceAll("[^|]", "-").replace('|', '+'));
      }
      lines.add(line.toString());
    }
    return lines;
  }

  private List<String> hostTable() {
    Table table = new Table("l");
    int size = placement.block().volume();
    for (int node = 0; node < hosts.size(); node++) {
      int first = node * size;
      table.add(
          hosts.get(node),
          size == 1 ? "rank " + first : "ranks " + first + "-" + (first + size - 1),
          "from "
              + placement.extents().coordinatesOf(placement.newRanks().get(first)).stream()
                  .map(String::valueOf)
                  .collect(Collectors.joining(",")));
    }
    return table.lines();
  }

  /** The extent of the last axis, or of the one before, and so on; 1 if there is none. */
  private static int fromEnd(Extents extents, int count) {
    return extents.axes() < count ? 1 : extents.along(extents.axes() - count);
  }
}
