package dev.muster.cli.doctor.survey;

import dev.muster.Failure;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a burn-in found. GPUs are given by CUDA ordinal.
 *
 * @param bytes how many bytes the collectives delivered
 * @param wrongBits how many bits were not as they should be
 * @param suspects the GPUs that all of the damaged data went through, or else any of it
 * @param intervals what was measured in each equal part of the time
 * @param failure why the job ended early
 */
public record BurnIn(
    long bytes,
    long wrongBits,
    List<Integer> suspects,
    List<BurnIn.Interval> intervals,
    Optional<Failure> failure) {

  /**
   * How hard to work.
   *
   * @param bufferBytes the size of each rank's two buffers
   * @param exchanges how often the data goes to the peers and back between two checks
   * @param rests whether to do one round in each interval, and sleep for the rest of it
   */
  public record Plan(Duration time, int bufferBytes, int exchanges, boolean rests) {
    /** Keeps real GPUs busy. */
    public static Plan onHardware(Duration time) {
      return new Plan(time, 64 << 20, 200, false);
    }

    /** Simulated time costs nothing, but every simulated byte is really moved. */
    public static Plan onTheSimulator(Duration time) {
      return new Plan(time, 128 << 10, 1, true);
    }
  }

  /**
   * One part of the time.
   *
   * @param speed the GB/s that each rank's collectives delivered in the fastest round
   * @param memory each GPU's memory bandwidth at its end
   */
  public record Interval(double speed, Map<Integer, Double> memory) {}
}
