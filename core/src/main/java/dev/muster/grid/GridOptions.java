package dev.muster.grid;

import dev.muster.Internal;
import dev.muster.MusterException;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How ranks are placed, alike on all ranks. Immutable: each setter returns a copy. */
public final class GridOptions {
  /** How the block, which is one node's part of the grid, is chosen when none is given. */
  public enum BlockRule {
    /**
     * Of all blocks, one that cuts the fewest links. A tie goes to the {@link #ROUND_ROBIN} block
     * if that is in it, and else to the first in dictionary order.
     */
    FEWEST_LINKS,
    /**
     * The Grid library's: the axes take turns to grow by the least of 2, 3 and 5 that fits. It
     * fails for a node size with a larger prime factor.
     */
    ROUND_ROBIN
  }

  private final BlockRule rule;
  private final @Nullable Extents block;
  private final boolean hypercube;

  private GridOptions(BlockRule rule, @Nullable Extents block, boolean hypercube) {
    this.rule = rule;
    this.block = block;
    this.hypercube = hypercube;
  }

  /** The block that cuts the fewest links, and a hypercube where host names show one. */
  public static GridOptions defaults() {
    return new GridOptions(BlockRule.FEWEST_LINKS, null, true);
  }

  /** The name of the variable that gives the block of grids with this many axes. */
  @Internal
  public static String variable(int axes) {
    return "GRID_SHM_DIMS_" + axes;
  }

  /** Chooses the rule. */
  public GridOptions rule(BlockRule rule) {
    return new GridOptions(Objects.requireNonNull(rule), block, hypercube);
  }

  /** The rule. */
  public BlockRule rule() {
    return rule;
  }

  /** Gives the block, which wins over the rule and the variable. */
  public GridOptions block(Extents block) {
    return new GridOptions(rule, Objects.requireNonNull(block), hypercube);
  }

  /** The block, if it is given. */
  public Optional<Extents> block() {
    return Optional.ofNullable(block);
  }

  /** With false, host names such as {@code r1i2n10} are not read as places in a hypercube. */
  public GridOptions hypercube(boolean enabled) {
    return new GridOptions(rule, block, enabled);
  }

  /** Whether hypercube placement is enabled. */
  public boolean hypercube() {
    return hypercube;
  }

  /**
   * Takes the block from the value of the {@link #variable}, unless there is a block already or the
   * value is blank. {@link Grid} does this by itself.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} if the value is no block of these extents
   */
  @Internal
  public GridOptions withVariable(Extents extents, String value) {
    if (block != null || value.isBlank()) {
      return this;
    }
    try {
      return block(Blocks.tiling(extents, Extents.parse(value)));
    } catch (MusterException e) {
      throw Problems.impossible(
          "in " + variable(extents.axes()) + ", " + e.failure().detail(), e.failure().remedy());
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof GridOptions that
        && rule == that.rule
        && Objects.equals(block, that.block)
        && hypercube == that.hypercube;
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    return "block " + (block == null ? rule : block) + (hypercube ? "" : ", no hypercube");
  }
}
