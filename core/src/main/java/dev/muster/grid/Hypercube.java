package dev.muster.grid;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The network of an HPE SGI 8600, whose host names tell where each host is. Hosts whose addresses
 * differ in one bit are one hop apart.
 */
final class Hypercube {
  private static final Pattern NAME = Pattern.compile("r(\\d+)i(\\d+)n(\\d+)");
  private static final String OR_TURN_OFF = ", or turn hypercube placement off.";

  private Hypercube() {}

  /** Each node's address, or none if no name has the form. */
  static List<Integer> addresses(List<String> hosts) {
    List<String> inside = hosts.stream().filter(host -> NAME.matcher(host).lookingAt()).toList();
    Optional<String> outside =
        hosts.stream().filter(host -> !NAME.matcher(host).lookingAt()).findFirst();
    if (!inside.isEmpty() && outside.isPresent()) {
      throw Problems.impossible(
          "the host names are mixed: "
              + Problems.quote(inside.getFirst())
              + " is a place in a hypercube, but "
              + Problems.quote(outside.get())
              + " is not",
          "Use hosts of one kind" + OR_TURN_OFF);
    }
    return inside.stream().map(Hypercube::address).toList();
  }

  /** For each node, the number of its position in the node grid. */
  static List<Integer> positions(
      List<String> hosts, List<Integer> addresses, Extents nodeGrid, int nodeSize) {
    if (Integer.bitCount(nodeGrid.volume() * nodeSize) != 1) {
      throw Problems.impossible(
          "a hypercube needs powers of two, but the nodes form the grid "
              + nodeGrid
              + " and have "
              + nodeSize
              + " ranks each",
          "Change the extents" + OR_TURN_OFF);
    }
    BitSet taken = new BitSet();
    List<Integer> positions = new ArrayList<>();
    for (int node = 0; node < addresses.size(); node++) {
      int offset = addresses.get(node) - addresses.getFirst();
      if (offset < 0 || offset >= addresses.size() || taken.get(offset)) {
        throw Problems.impossible(
            "the "
                + addresses.size()
                + " nodes need the hypercube addresses "
                + addresses.getFirst()
                + " to "
                + (addresses.getFirst() + addresses.size() - 1)
                + ", one each, but node "
                + node
                + " ("
                + Problems.quote(hosts.get(node))
                + ") has "
                + addresses.get(node),
            "Use consecutive hosts with rank 0 on the first" + OR_TURN_OFF);
      }
      taken.set(offset);
      positions.add(position(offset, nodeGrid));
    }
    return positions;
  }

  /** Axis 0 has the lowest bits. */
  private static int position(int offset, Extents nodeGrid) {
    List<Integer> coordinates = new ArrayList<>();
    int rest = offset;
    for (int extent : nodeGrid.sizes()) {
      coordinates.add(decodeGray(rest % extent));
      rest /= extent;
    }
    return nodeGrid.indexOf(coordinates);
  }

  /** Position k lives at {@code k ^ (k >> 1)}, so that every step is one hop, the wrap too. */
  private static int decodeGray(int field) {
    return field == 0 ? 0 : field ^ decodeGray(field >> 1);
  }

  private static int address(String host) {
    Matcher name = NAME.matcher(host);
    var _ = name.lookingAt();
    int rack = number(name.group(1));
    int unit = number(name.group(2));
    int slot = number(name.group(3));
    if (rack > 3 || unit > 7 || slot > 34 || slot % 9 == 8) {
      throw Problems.impossible(
          "the host name "
              + Problems.quote(host)
              + " is outside the hypercube, where r is 0 to 3, i is 0 to 7, and n is 0 to 34 but not 8, 17 or 26",
          "Check the name" + OR_TURN_OFF);
    }
    return 256 * rack + 32 * unit + 8 * (slot / 9) + slot % 9;
  }

  private static int number(String digits) {
    try {
      return Integer.parseInt(digits);
    } catch (NumberFormatException overflow) {
      return Integer.MAX_VALUE;
    }
  }
}
