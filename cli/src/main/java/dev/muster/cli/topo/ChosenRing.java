package dev.muster.cli.topo;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Machine;
import java.util.Comparator;
import java.util.List;

/**
 * What a simulated bring-up chose.
 *
 * @param how the ranks' layout and the ring's order, in words
 * @param gpuOfRank each rank's GPU, as a place in the machine's list
 * @param ring the ranks in ring order
 * @param links the links of all ranks
 */
record ChosenRing(String how, List<Integer> gpuOfRank, List<Integer> ring, List<Link> links) {
  /** The link from each position in the ring to the next. */
  List<Link> ringLinks() {
    return ring.size() < 2
        ? List.of()
        : links.stream()
            .filter(this::isInRing)
            .sorted(Comparator.comparingInt(link -> ring.indexOf(link.from())))
            .toList();
  }

  boolean isInRing(Link link) {
    return link.from() != link.to()
        && ring.get((ring.indexOf(link.from()) + 1) % ring.size()) == link.to();
  }

  static boolean isThroughHost(Link link) {
    return link.kind() == LinkKind.ZERO_COPY_HOST || link.kind() == LinkKind.SHARED_HOST;
  }

  Connection connection(Machine machine, Link link) {
    return machine.wiring().connections().at(gpuOfRank.get(link.from()), gpuOfRank.get(link.to()));
  }
}
