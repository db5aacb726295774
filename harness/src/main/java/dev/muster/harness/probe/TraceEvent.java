package dev.muster.harness.probe;

/**
 * One pass of a rank through a point: a native call, or a place that its code names.
 *
 * @param rank whose it is
 * @param thread the name of the task that made it, or an empty string on the rank's own thread
 * @param point as in {@link dev.muster.harness.fault.Fault#point}
 * @param nth as in {@link dev.muster.harness.fault.Fault#nth}
 * @param ownNth its number among the calls that the rank's code made itself, or 0
 * @param startNanos when it began, by the platform's clock
 * @param endNanos when it ended; for a call that never did, when it began
 * @param result {@link #DONE}, {@link #IDLE}, {@link #UNFINISHED} or an error's message
 */
public record TraceEvent(
    int rank,
    String thread,
    String point,
    int nth,
    int ownNth,
    long startNanos,
    long endNanos,
    String result) {
  /** The call succeeded. */
  public static final String DONE = "done";

  /** The call looked for something that was not there yet. */
  public static final String IDLE = "idle";

  /** The call never returned. */
  public static final String UNFINISHED = "unfinished";
}
