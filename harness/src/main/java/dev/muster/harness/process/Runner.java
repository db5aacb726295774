package dev.muster.harness.process;

import dev.muster.harness.Layout;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.FaultKind;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** Runs one job again and again: on the simulator, or as real processes. Sweeps work over this. */
public interface Runner extends AutoCloseable {
  /** The job's ranks and processes. */
  Layout layout();

  /** The job's time-out. */
  Duration timeout();

  /** Runs the job once. It returns even if the job hangs. */
  Run run(Trial trial);

  /** A line that a person can use to see this trial again. */
  String replay(Trial trial);

  /** The faults that can happen to it. */
  default Set<FaultKind> faultKinds() {
    return EnumSet.complementOf(
        EnumSet.of(FaultKind.LOSE_GPU, FaultKind.RESET, FaultKind.PARTITION, FaultKind.LOSE_HOST));
  }

  /** Those that a job with restarts outlives: after any other harm nobody is replaced. */
  static Set<FaultKind> faultKindsOfRestarts() {
    return EnumSet.of(FaultKind.KILL, FaultKind.TERMINATE, FaultKind.SHORT, FaultKind.DELAY);
  }

  /** Checks a trial's faults, as {@link Trial#requirePossible} does. */
  default void requirePossible(Trial trial) {
    trial.requirePossible(layout().ranks(), 1, _ -> false);
  }

  /** Whether a trial always gives the same run, and {@link #run} may be called side by side. */
  default boolean isSimulated() {
    return false;
  }

  /** The same job with only its first so many ranks, if that can be had. */
  default Optional<Runner> withRanks(int ranks) {
    return Optional.empty();
  }

  /** Ends the processes that it keeps between runs. A later run starts them again. */
  @Override
  default void close() {}
}
