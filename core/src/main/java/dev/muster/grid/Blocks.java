package dev.muster.grid;

import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Chooses the block: the extents of one node's part of a grid. */
final class Blocks {
  private Blocks() {}

  /** The node size divides the grid's volume. */
  static Extents choose(Extents grid, int nodeSize, GridOptions options) {
    if (options.block().isPresent()) {
      Extents block = tiling(grid, options.block().get());
      if (block.volume() != nodeSize) {
        throw Problems.impossible(
            "the block "
                + block
                + " holds "
                + block.volume()
                + " ranks, but a node has "
                + nodeSize,
            "Give a block whose product is "
                + nodeSize
                + ", or give none and unset "
                + GridOptions.variable(grid.axes())
                + ".");
      }
      return block;
    }
    Optional<Extents> roundRobin = roundRobin(grid, nodeSize);
    if (options.rule() == GridOptions.BlockRule.ROUND_ROBIN) {
      return roundRobin.orElseThrow(
          () ->
              Problems.impossible(
                  "the round-robin rule knows only the factors 2, 3 and 5, and a node has "
                      + nodeSize
                      + " ranks",
                  "Use the rule of fewest links, or give a block."));
    }
    return Stream.concat(roundRobin.stream(), completions(grid, List.of(), nodeSize))
        .reduce((best, next) -> cutLinks(grid, next) < cutLinks(grid, best) ? next : best)
        .orElseThrow();
  }

  /** The block, once it is known that copies of it fill the grid. */
  static Extents tiling(Extents grid, Extents block) {
    if (block.axes() != grid.axes()) {
      throw Problems.impossible(
          "the block "
              + block
              + " has "
              + block.axes()
              + " axes, but the grid "
              + grid
              + " has "
              + grid.axes(),
          "Give one number for each axis.");
    }
    for (int axis = 0; axis < grid.axes(); axis++) {
      if (grid.along(axis) % block.along(axis) != 0) {
        throw Problems.impossible(
            "the block " + block + " does not divide the grid " + grid + " on axis " + axis,
            "Give a divisor of each extent.");
      }
    }
    return block;
  }

  /**
   * Along an axis every block ends in a cut, unless it is the only one and wraps round to itself.
   */
  static int cutLinks(Extents grid, Extents block) {
    return IntStream.range(0, grid.axes())
        .filter(axis -> block.along(axis) < grid.along(axis))
        .map(axis -> grid.volume() / block.along(axis))
        .sum();
  }

  private static Optional<Extents> roundRobin(Extents grid, int nodeSize) {
    int[] block = IntStream.range(0, grid.axes()).map(_ -> 1).toArray();
    int left = nodeSize;
    for (int before = 0; left != before; ) {
      before = left;
      for (int axis = 0; axis < grid.axes(); axis++) {
        int factor = smallFactor(grid.along(axis) / block[axis], left);
        block[axis] *= factor;
        left /= factor;
      }
    }
    return left == 1 ? Optional.of(Extents.of(block)) : Optional.empty();
  }

  private static int smallFactor(int a, int b) {
    return IntStream.of(2, 3, 5)
        .filter(prime -> a % prime == 0 && b % prime == 0)
        .findFirst()
        .orElse(1);
  }

  /** The blocks that start so and hold {@code left} times as many ranks, in dictionary order. */
  private static Stream<Extents> completions(Extents grid, List<Integer> start, int left) {
    if (start.size() == grid.axes()) {
      return left == 1 ? Stream.of(new Extents(start)) : Stream.empty();
    }
    int extent = grid.along(start.size());
    return IntStream.rangeClosed(1, Math.min(extent, left))
        .filter(size -> extent % size == 0 && left % size == 0)
        .boxed()
        .flatMap(
            size ->
                completions(
                    grid, Stream.concat(start.stream(), Stream.of(size)).toList(), left / size));
  }
}
