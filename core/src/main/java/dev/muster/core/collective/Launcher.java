package dev.muster.core.collective;

import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Cuts steps into launches, and sizes their grids.
 *
 * @param multiprocessors those of the device
 * @param sharers the ranks in this context, whose spinning grids must all fit at once
 * @param streamWaits whether a stream can wait without a kernel
 */
record Launcher(
    int multiprocessors, int sharers, boolean streamWaits, long scratch, long status, long done) {
  /** What one block moves in one pass. */
  private static final long BLOCK_BYTES = 2L * StepList.THREADS * 16;

  /**
   * The passes that a grid small enough to spin may need. Beyond that a second launch is faster.
   */
  private static final int SPINNING_PASSES = 4;

  private static final int BLOCKS_PER_MULTIPROCESSOR = 4;

  /**
   * One kernel.
   *
   * @param held the wait with which it starts, if the stream should do the waiting
   * @param waits the waits in it
   */
  record Launch(StepList steps, Optional<Step.Wait> held, int waits) {}

  /** With {@code spin}, as few launches as can be. Without, each wait starts one. */
  List<Launch> cut(List<Step> steps, boolean spin) {
    boolean waitsAlone =
        (!spin && !streamWaits) || blocksFor(steps) > (long) SPINNING_PASSES * spinningBlocks();
    List<Launch> launches = new ArrayList<>();
    int start = 0;
    int addresses = 0;
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      boolean cuts =
          i - start == StepList.MAX_STEPS
              || addresses + step.addresses() > StepList.MAX_ADDRESSES
              || (!spin && step instanceof Step.Wait)
              || (waitsAlone && i > 0 && steps.get(i - 1) instanceof Step.Wait);
      if (cuts && i > start) {
        launches.add(launch(steps.subList(start, i), spin, waitsAlone));
        start = i;
        addresses = 0;
      }
      addresses += step.addresses();
    }
    if (start < steps.size()) {
      launches.add(launch(steps.subList(start, steps.size()), spin, waitsAlone));
    }
    return launches;
  }

  private Launch launch(List<Step> steps, boolean spin, boolean waitsAlone) {
    int most = waitsAlone ? BLOCKS_PER_MULTIPROCESSOR * multiprocessors : spinningBlocks();
    return new Launch(
        new StepList(steps, Math.clamp(blocksFor(steps), 1, most), scratch, status, done),
        !spin && steps.getFirst() instanceof Step.Wait wait ? Optional.of(wait) : Optional.empty(),
        (int) steps.stream().filter(Step.Wait.class::isInstance).count());
  }

  /** Half of what fits, which leaves room for the user's kernels and another communicator's. */
  private int spinningBlocks() {
    return Math.max(1, multiprocessors / sharers);
  }

  private static long blocksFor(List<Step> steps) {
    long largest = 0;
    for (Step step : steps) {
      if (step instanceof Step.Copy copy) {
        largest = Math.max(largest, copy.bytes());
      } else if (step instanceof Step.Reduce reduce) {
        largest = Math.max(largest, reduce.count() * reduce.type().bytes());
      }
    }
    return Math.ceilDiv(largest, BLOCK_BYTES);
  }
}
