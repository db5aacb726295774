package dev.muster.core.schedule;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.platform.Loop;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.List;

/** Makes the loops of one call: it cuts their moves into chunks, and deals those to blocks. */
record Loops(Topology topology, DataType type, ReduceOp op, Loop.Signature signature) {
  /** With less than this, a block costs more than it moves. */
  private static final long BLOCK_BYTES = 8 << 10;

  /** The most that a block moves in place in one step, since it counts bytes in 32 bits. */
  private static final long MAX_CHUNK_BYTES = 1 << 30;

  /** Chunks start at a line of a GPU's cache where slots are large enough. */
  private static final long LINE_BYTES = 128;

  private static final long VECTOR_BYTES = 16;

  static Loops of(Topology topology, StreamCall call) {
    return new Loops(topology, call.type(), call.op(), call.signature().encode());
  }

  int blocksFor(long count) {
    return Math.clamp(Math.ceilDiv(count * type.bytes(), BLOCK_BYTES), 1, topology.blocks());
  }

  /** Steps that pass through slots, whose longest move has {@code count} elements. */
  Loop staged(List<Step> steps, long count, boolean wide) {
    return staged(steps, count, wide, blocksFor(count));
  }

  Loop staged(List<Step> steps, long count, boolean wide, int blocks) {
    long fit = topology.slotBytes() / (wide ? type.accumulator() : type).bytes();
    long unit = (fit * type.bytes() >= 8 * LINE_BYTES ? LINE_BYTES : VECTOR_BYTES) / type.bytes();
    long most = fit < unit ? fit : fit / unit * unit;
    // Even no elements take a round, in which ranks compare their calls.
    long rounds = Math.max(1, Math.ceilDiv(count, most * blocks));
    long even = Math.ceilDiv(count, rounds * blocks * unit) * unit;
    return loop(steps, blocks, rounds, Math.clamp(even, 1, most));
  }

  /**
   * Has the later of up to three steps trail the first, so that no block idles while a message is
   * on its way. A FIFO that two of the steps fill then holds up to four messages.
   */
  static Loop pipelined(Loop loop) {
    List<Step> steps = new ArrayList<>(loop.steps());
    for (int i = 1; loop.rounds() > 1 && i < steps.size(); i++) {
      steps.set(i, steps.get(i).lagging(i == steps.size() - 1 ? 2 : 1));
    }
    return new Loop(
        steps,
        loop.when(),
        loop.blocks(),
        loop.rounds(),
        loop.chunk(),
        loop.type(),
        loop.op(),
        loop.signature());
  }

  /** Whether moves of this many elements can run in place, in a single round. */
  boolean fitsOneRound(long count) {
    return count * type.bytes() <= blocksFor(count) * MAX_CHUNK_BYTES;
  }

  /** Steps that use no slot. */
  Loop unstaged(List<Step> steps, long count) {
    int blocks = blocksFor(count);
    long unit = LINE_BYTES / type.bytes();
    long rounds = Math.max(1, Math.ceilDiv(count * type.bytes(), blocks * MAX_CHUNK_BYTES));
    return loop(steps, blocks, rounds, Math.ceilDiv(count, rounds * blocks * unit) * unit);
  }

  /** A step that moves nothing, once on each of some blocks. */
  Loop once(Step step, int blocks) {
    return loop(List.of(step), blocks, 1, 0);
  }

  /** The elements in each of so many slices of an operand. The last ones may be short or empty. */
  long sliceCount(long count, int slices) {
    long unit = LINE_BYTES / type.bytes();
    return Math.ceilDiv(count, slices * unit) * unit;
  }

  private Loop loop(List<Step> steps, int blocks, long rounds, long chunk) {
    return new Loop(steps, Loop.When.ALWAYS, blocks, rounds, chunk, type, op, signature);
  }
}
