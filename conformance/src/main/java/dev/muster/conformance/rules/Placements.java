package dev.muster.conformance.rules;

import dev.muster.grid.Extents;
import dev.muster.grid.Face;
import dev.muster.grid.GridOptions;
import dev.muster.grid.Placement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/** Holds placement to a count of every link, for every block there is. */
final class Placements {
  private static final int MAX_RANKS = 1500;

  private Placements() {}

  /**
   * Grids of up to five axes, any node size that divides them, and ranks dealt to nodes at random.
   */
  static Arbitrary<Rule.Case> cases() {
    Arbitrary<Extents> grids =
        Arbitraries.of(1, 2, 3, 4, 6, 7, 8, 11, 12)
            .list()
            .ofMinSize(1)
            .ofMaxSize(5)
            .map(Extents::new)
            .filter(grid -> grid.volume() <= MAX_RANKS);
    return Combinators.combine(grids, Jobs.choice(), Jobs.choice())
        .as(
            (grid, choice, seed) -> {
              int nodeSize =
                  Jobs.pick(
                      IntStream.rangeClosed(1, grid.volume())
                          .filter(size -> grid.volume() % size == 0)
                          .boxed()
                          .toList(),
                      choice);
              return new Rule.Case(
                  "grid " + grid + ", nodes of " + nodeSize + ", deal " + seed,
                  () -> check(grid, nodeSize, deal(grid.volume(), nodeSize, seed)));
            });
  }

  /** Every block of this volume that divides the grid. */
  static List<Extents> blocksOf(Extents grid, int volume) {
    return IntStream.range(0, grid.volume())
        .mapToObj(
            corner ->
                new Extents(grid.coordinatesOf(corner).stream().map(last -> last + 1).toList()))
        .filter(
            block ->
                block.volume() == volume
                    && IntStream.range(0, grid.axes())
                        .allMatch(axis -> grid.along(axis) % block.along(axis) == 0))
        .toList();
  }

  private static void check(Extents grid, int nodeSize, List<Integer> nodes) {
    Placement chosen = Placement.of(grid, nodes, List.of(), GridOptions.defaults());
    List<Extents> blocks = blocksOf(grid, nodeSize);
    Expect.that(
        blocks.contains(chosen.block()), "one of the blocks " + blocks + ", not " + chosen.block());
    int least = countCuts(chosen, nodes);
    for (Extents block : blocks) {
      int cuts =
          countCuts(
              Placement.of(grid, nodes, List.of(), GridOptions.defaults().block(block)), nodes);
      Expect.that(
          least <= cuts,
          "no block to beat the "
              + least
              + " links of "
              + chosen.block()
              + ", but "
              + block
              + " cuts "
              + cuts);
    }
  }

  private static int countCuts(Placement placement, List<Integer> nodes) {
    Extents grid = placement.extents();
    Expect.equal(
        "the new ranks, sorted,",
        placement.newRanks().stream().sorted().toList(),
        Scripts.ranksBelow(grid.volume()));
    int[] nodeAt = new int[grid.volume()];
    for (int rank = 0; rank < nodeAt.length; rank++) {
      nodeAt[placement.newRanks().get(rank)] = nodes.get(rank);
    }
    int cuts = 0;
    for (int position = 0; position < nodeAt.length; position++) {
      for (int axis = 0; axis < grid.axes(); axis++) {
        cuts += nodeAt[position] == nodeAt[grid.neighbourOf(position, Face.upper(axis))] ? 0 : 1;
      }
    }
    Expect.equal("the off-node links of " + placement.block(), placement.offNodeLinks(), cuts);
    return cuts;
  }

  private static List<Integer> deal(int ranks, int nodeSize, long seed) {
    List<Integer> labels =
        new ArrayList<>(IntStream.range(0, ranks).mapToObj(rank -> rank / nodeSize).toList());
    Collections.shuffle(labels, new Random(seed));
    return labels.stream().map(labels.stream().distinct().toList()::indexOf).toList();
  }
}
