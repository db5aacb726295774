package dev.muster.platform.internal;

import dev.muster.DataType;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.StepList;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One chunk of a reducing {@link Move}, and the definition of what it computes. It is filled anew
 * for each chunk, so that nothing is allocated after its first use for a type.
 */
public final class Reduction {
  /** Gives the segments in which addresses lie. */
  public interface Addresses {
    /** A segment that holds a range. The caller says whether it will write there. */
    MemorySegment segment(long address, long bytes, boolean written);

    /** Where in that segment the range starts. */
    long offset(long address);
  }

  final long[] to = new long[StepList.MAX_PORTS];
  final long[] from = new long[StepList.MAX_PORTS];

  private DataType type = DataType.FLOAT32;
  private DataType result = DataType.FLOAT32;
  private ReduceOp op = ReduceOp.SUM;
  private int targets;
  private int sources;
  private int wideSources;
  private int ownSource;
  private int divisor;
  private long count;
  private @Nullable PreMulSum scale;

  private Tile.@Nullable OfFloats floats;
  private Tile.@Nullable OfDoubles doubles;
  private Tile.@Nullable OfIntegers integers;

  Reduction() {}

  void describe(Loop loop, Move move, long elements, @Nullable PreMulSum factor) {
    type = loop.type();
    result = move.hasWideTargets() ? type.accumulator() : type;
    op = loop.op();
    targets = move.to().size();
    sources = move.from().size();
    wideSources = move.wideSources();
    ownSource = factor == null ? -1 : move.ownSource();
    divisor = move.divisor();
    count = elements;
    scale = factor;
  }

  /** What every operand's address must be a multiple of. */
  public int alignment() {
    return type.bytes();
  }

  /** Computes it. */
  public void run(Addresses memory) {
    Tile tile = tile();
    for (long start = 0; start < count; start += Tile.LENGTH) {
      int length = (int) Math.min(Tile.LENGTH, count - start);
      for (int source = 0; source < sources; source++) {
        DataType given = source < wideSources ? type.accumulator() : type;
        long at = from[source] + start * given.bytes();
        MemorySegment segment = memory.segment(at, (long) length * given.bytes(), false);
        tile.load(segment, memory.offset(at), length, given, source == 0);
        if (source == ownSource) {
          tile.scale(factor(memory), length, type, source == 0);
        }
        if (source > 0) {
          tile.combine(op, length, type);
        }
      }
      tile.finish(divisor, length, result);
      for (int target = 0; target < targets; target++) {
        long at = to[target] + start * result.bytes();
        MemorySegment segment = memory.segment(at, (long) length * result.bytes(), true);
        tile.store(segment, memory.offset(at), length, result);
      }
    }
  }

  private long factor(Addresses memory) {
    if (scale instanceof PreMulSum.At at) {
      long[] bits = {0};
      MemorySegment segment = memory.segment(at.address(), type.bytes(), false);
      MemorySegment.copy(
          segment, memory.offset(at.address()), MemorySegment.ofArray(bits), 0, type.bytes());
      return bits[0];
    }
    return scale instanceof PreMulSum.Immediate immediate ? immediate.bits() : 0;
  }

  private Tile tile() {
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
