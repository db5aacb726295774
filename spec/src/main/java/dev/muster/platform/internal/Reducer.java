package dev.muster.platform.internal;

import dev.muster.DataType;
import dev.muster.platform.Step;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Step.Reduce} computes, for ranks without a GPU and for the simulator. One serves
 * one thread at a time, and allocates nothing after its first use for a type.
 */
public final class Reducer {
  private Tile.@Nullable OfFloats floats;
  private Tile.@Nullable OfDoubles doubles;
  private Tile.@Nullable OfIntegers integers;

  /** Makes a reducer. */
  public Reducer() {}

  /** Does as the step says, but for {@code count} elements and in these segments. */
  public void reduce(Step.Reduce step, MemorySegment[] to, MemorySegment[] from, long count) {
    Tile tile = tileFor(step.source());
    for (long start = 0; start < count; start += Tile.LENGTH) {
      int length = (int) Math.min(Tile.LENGTH, count - start);
      long offset = start * step.source().bytes();
      tile.load(from[0], offset, length, step.source(), true);
      for (int source = 1; source < from.length; source++) {
        tile.load(from[source], offset, length, step.source(), false);
        tile.combine(step.op(), length, step.source());
      }
      tile.finish(step.divisor(), length, step.target());
      for (MemorySegment target : to) {
        tile.store(target, start * step.target().bytes(), length, step.target());
      }
    }
  }

  private Tile tileFor(DataType type) {
    if (type.accumulator() == DataType.FLOAT32) {
      floats = floats != null ? floats : new Tile.OfFloats();
      return floats;
    } else if (type == DataType.FLOAT64) {
      doubles = doubles != null ? doubles : new Tile.OfDoubles();
      return doubles;
    }
    integers = integers != null ? integers : new Tile.OfIntegers();
    return integers;
  }
}
