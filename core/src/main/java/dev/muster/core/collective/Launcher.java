package dev.muster.core.collective;

import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts steps into launches, and sizes their grids.
 *
 * @param multiprocessors those of the device
 * @param sharers the ranks in this context, whose spinning grids must all fit at once
 * @param streamWaits whether a stream can wait without a kernel
 * @param takesTurns whether a stream may pass a barrier without one. A halt that releases it leaves
 *     no mark in the scratch memory, so every kernel must then be wary
 */
record Launcher(
    int multiprocessors,
    int sharers,
    boolean streamWaits,
    boolean takesTurns,
    long scratch,
    long status,
    long done) {
  /** What one block moves in one pass, if there are blocks enough. */
  private static final long BLOCK_BYTES = (long) StepList.THREADS * Span.ALIGNMENT;

  /**
   * The passes that a grid small enough to spin may need. Beyond that a second launch is faster.
   */
  private static final int SPINNING_PASSES = 8;

  private static final int BLOCKS_PER_MULTIPROCESSOR = 4;

  /**
   * One kernel.
   *
   * @param held the words of the waits with which it starts, if the stream should do the waiting
   * @param waits the waits in it
   */
  record Launch(StepList steps, List<Long> held, int waits) {}

  /** If kernels spin, as few launches as can be. If not, each barrier starts one. */
  List<Launch> cut(List<Step> steps, Mode mode) {
    boolean waitsAlone =
        (!mode.spins && !streamWaits)
            || blocksFor(steps) > (long) SPINNING_PASSES * spinningBlocks();
    List<Launch> launches = new ArrayList<>();
    int start = 0;
    int addresses = 0;
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      boolean waits = step instanceof Step.Wait;
      boolean waited = i > 0 && steps.get(i - 1) instanceof Step.Wait;
      boolean cuts =
          i - start == StepList.MAX_STEPS
              || addresses + step.addresses() > StepList.MAX_ADDRESSES
              || (!mode.spins && waits && !waited)
              || (waitsAlone && waited && !waits);
      if (cuts && i > start) {
        launches.add(launch(steps.subList(start, i), mode, waitsAlone));
        start = i;
        addresses = 0;
      }
      addresses += step.addresses();
    }
    if (start < steps.size()) {
      launches.add(launch(steps.subList(start, steps.size()), mode, waitsAlone));
    }
    return launches;
  }

  /** Whether a stream may do all of a launch but compare the signals' values. */
  boolean onlyHolds(Launch launch) {
    return streamWaits && takesTurns && launch.waits() == launch.steps().steps().size();
  }

  private Launch launch(List<Step> steps, Mode mode, boolean waitsAlone) {
    List<Long> held = new ArrayList<>();
    int waits = 0;
    for (Step step : steps) {
      if (step instanceof Step.Wait wait) {
        held.addAll(mode.spins ? List.of() : wait.words());
        waits++;
      }
    }
    int most = waitsAlone ? BLOCKS_PER_MULTIPROCESSOR * multiprocessors : spinningBlocks();
    int blocks = Math.clamp(blocksFor(steps), 1, most);
    return new Launch(
        new StepList(steps, blocks, scratch, status, mode.captured ? 0 : done, takesTurns),
        held,
        waits);
  }

  /** Half of what fits, which leaves room for the user's kernels and another communicator's. */
  private int spinningBlocks() {
    return Math.max(1, multiprocessors / sharers);
  }

  /** Enough for all that moves between any two waits to go in one pass. */
  private static long blocksFor(List<Step> steps) {
    long most = 0;
    long blocks = 0;
    for (Step step : steps) {
      if (step instanceof Step.Move move) {
        blocks += Math.ceilDiv(move.bytes(), BLOCK_BYTES);
      } else if (step instanceof Step.Wait) {
        blocks = 0;
      }
      most = Math.max(most, blocks);
    }
    return most;
  }
}
