package dev.muster.harness.real;

import dev.muster.Options;
import dev.muster.harness.Layout;
import dev.muster.harness.SerializableRankCode;
import dev.muster.platform.Platform;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A job for real processes.
 *
 * @param launches how each process is started
 * @param timeout the ranks' time-out
 * @param timeLimit when a run counts as hung, apart from its injected delays
 * @param restart whether a killed process is started again, in the next generation
 * @param partition cuts a host off from the others
 */
public record RealJob(
    Layout layout,
    List<Launch> launches,
    Program program,
    Duration timeout,
    Duration timeLimit,
    boolean restart,
    IntConsumer partition) {
  private static final Duration SLACK = Duration.ofSeconds(20);

  /**
   * How a process is started. Jobs share a process if they would start it alike.
   *
   * @param prefix a command that runs the JVM, such as {@code unshare}, or nothing
   */
  public record Launch(int process, Map<String, String> variables, List<String> prefix) {}

  /**
   * What the processes run.
   *
   * @param options each rank's. Ranks on GPUs that have no device take the visible ones in turn
   * @param platform gives Muster its platform, from the probed one
   */
  public record Program(
      List<Options> options, SerializableRankCode code, OnPlatform<Platform> platform)
      implements Serializable {}

  /** A function of a worker's platform, which is sent to that worker. */
  public interface OnPlatform<T> extends Function<Platform, T>, Serializable {}

  /** A job on this host, whose processes all have the same variables. */
  public static RealJob onThisHost(
      Layout layout,
      Map<String, String> variables,
      IntFunction<Options> options,
      SerializableRankCode code,
      Duration timeout,
      Duration timeLimit,
      boolean restart) {
    return new RealJob(
        layout,
        IntStream.range(0, layout.processCount())
            .mapToObj(process -> new Launch(process, variables, List.of()))
            .toList(),
        new Program(
            IntStream.range(0, layout.ranks()).mapToObj(options).toList(),
            code,
            platform -> platform),
        timeout,
        timeLimit,
        restart,
        _ -> {
          throw new IllegalArgumentException("a job on one host cannot be partitioned");
        });
  }

  /** Longer than a job with this time-out takes to bring up, fail and close. */
  public static Duration usualTimeLimit(Duration timeout) {
    return timeout.multipliedBy(4).plus(SLACK);
  }
}
