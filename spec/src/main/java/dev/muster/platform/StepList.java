package dev.muster.platform;

import dev.muster.Internal;
import java.util.List;

/**
 * Steps that run as one kernel. Once a list halts, it and every later list with the same scratch
 * memory skip their steps.
 *
 * @param steps at most {@link #MAX_STEPS}, with at most {@link #MAX_ADDRESSES} addresses in all
 * @param blocks the grid size. Where data moves after a wait, all blocks spin during that wait
 * @param scratch {@link #SCRATCH_BYTES} of device memory, zero before the first list, which lists
 *     use one at a time
 * @param status a 64-bit word of pinned host memory: the host sets it to halt waits, and a wait
 *     that meets a wrong value stores {@link #MISMATCH} there
 * @param done a 64-bit word of pinned host memory for the launch's ticket, or 0 for none
 * @param wary whether the list halts at its start if the status is set, at the cost of a read
 *     across the bus
 */
@Internal
public record StepList(
    List<Step> steps, int blocks, long scratch, long status, long done, boolean wary) {
  /** With {@link #MAX_ADDRESSES}, what fits the 4 KiB of a kernel's parameters. */
  public static final int MAX_STEPS = 48;

  /** The most addresses in one list. */
  public static final int MAX_ADDRESSES = 400;

  /** The size of the scratch memory. */
  public static final int SCRATCH_BYTES = 256;

  /** The threads in a block. */
  public static final int THREADS = 512;

  /** The status after a wait met a wrong value. */
  public static final long MISMATCH = 2;

  /** A list that is not wary. */
  public StepList(List<Step> steps, int blocks, long scratch, long status, long done) {
    this(steps, blocks, scratch, status, done, false);
  }

  /** Checks the limits. */
  public StepList {
    steps = List.copyOf(steps);
    int addresses = 0;
    for (Step step : steps) {
      addresses += step.addresses();
    }
    if (steps.size() > MAX_STEPS || addresses > MAX_ADDRESSES || blocks < 1) {
      throw new IllegalArgumentException(
          steps.size() + " steps with " + addresses + " addresses on " + blocks + " blocks");
    }
  }
}
