package dev.muster.harness.probe;

import dev.muster.harness.fault.Effect;
import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import java.time.Duration;

/**
 * The faults that need more than a platform can do: they act on the process itself. The simulator
 * has one implementation, and a launcher of real processes another.
 *
 * <p>Each method is called on the thread that met the fault, once the fault is on record.
 */
public interface ProcessControl {
  /** Ends the process as {@code SIGKILL} does. Does not return. */
  void kill();

  /** Stops the process as {@code SIGSTOP} does, and returns once all others have finished. */
  void stall();

  /** Kills the process after this time, if it is still there. Returns at once. */
  void killAfter(Duration grace);

  /** Makes a rank's GPU fail every later call, in all processes. */
  void loseGpu(int rank);

  /** Ends a rank's context with a sticky error, and says whether that is possible here. */
  default boolean failContext(int rank, CudaError error) {
    return false;
  }

  /** Does this to the process's host. After the loss of the host it does not return. */
  default void suffer(Effect.Outage outage) {
    throw new UnsupportedOperationException("only a simulated host can suffer " + outage);
  }

  /** The platform on which an outsider acts, from the calling thread: the unprobed one. */
  Platform outsider();

  /** A clock that all of the job's processes share. Reading it must change nothing in the run. */
  default long nanoTime() {
    return System.nanoTime();
  }
}
