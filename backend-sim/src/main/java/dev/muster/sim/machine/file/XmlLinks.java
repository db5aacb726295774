package dev.muster.sim.machine.file;

import dev.muster.platform.BusIds;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.file.PciTree.Element;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The NVLinks, or AMD's xGMI links, of a topology file. */
final class XmlLinks {
  private static final String SWITCH_CLASS = "0x068000";

  private final int[][] direct;
  private final int[] toSwitches;

  XmlLinks(PciTree tree, List<Element> gpus, Set<String> assumed) {
    direct = new int[gpus.size()][gpus.size()];
    toSwitches = new int[gpus.size()];
    Map<String, Integer> byAddress = new HashMap<>();
    for (int gpu = 0; gpu < gpus.size(); gpu++) {
      Integer twin = byAddress.put(address(gpus.get(gpu)), gpu);
      if (twin != null) {
        throw tree.error(
            gpus.get(gpu),
            "the GPU at line " + gpus.get(twin).line + " has the same busid. Give each its own.");
      }
    }
    boolean any = false;
    for (int gpu = 0; gpu < gpus.size(); gpu++) {
      for (Element link : linksOf(gpus.get(gpu))) {
        any = true;
        int count =
            tree.number(link, "count", 0, Connection.MAX_NVLINKS)
                .orElseThrow(() -> tree.error(link, "it has no count. Give the number of links."));
        Integer peer = byAddress.get(BusIds.canonical(link.get("target")));
        if (link.get("tclass").equals(SWITCH_CLASS)) {
          toSwitches[gpu] += count;
        } else if (peer == null) {
          assumed.add("Links to devices that are not GPUs of this file are left out.");
        } else if (peer == gpu) {
          assumed.add(
              "NVLinks from a GPU to itself do not say which GPUs they join: they are left out.");
        } else {
          direct[gpu][peer] += count;
        }
      }
    }
    if (!any && gpus.size() > 1) {
      assumed.add(
          "The file lists no NVLinks: the GPUs are taken to have PCIe alone, though providers' files leave NVLinks out.");
    }
    checkSymmetry(tree, gpus);
  }

  /** The partitions of a GPU share its links, and each lists them all. */
  private static List<Element> linksOf(Element pci) {
    return pci.child("gpu").stream()
        .flatMap(gpu -> gpu.children.stream())
        .filter(child -> child.name.equals("nvlink") || child.name.equals("xgmi"))
        .toList();
  }

  private void checkSymmetry(PciTree tree, List<Element> gpus) {
    for (int a = 0; a < direct.length; a++) {
      for (int b = 0; b < a; b++) {
        if (direct[a][b] != direct[b][a]) {
          throw tree.error(
              gpus.get(a),
              "the links are asymmetric: %s has %s to %s (line %s), which has %s back. Give the file unedited."
                  .formatted(
                      address(gpus.get(a)),
                      direct[a][b],
                      address(gpus.get(b)),
                      gpus.get(b).line,
                      direct[b][a]));
        }
      }
    }
  }

  static String address(Element pci) {
    return BusIds.canonical(pci.get("busid"));
  }

  int between(int a, int b) {
    return Math.min(Connection.MAX_NVLINKS, direct[a][b] + Math.min(toSwitches[a], toSwitches[b]));
  }

  boolean hasSwitches() {
    return Arrays.stream(toSwitches).anyMatch(count -> count > 0);
  }
}
