package dev.muster.cli.job;

import dev.muster.cli.console.WrongCall;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.jobs.RegroupJob;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.jobs.WindowJob;
import dev.muster.harness.real.RankProcess;
import dev.muster.harness.real.RealJob;
import java.time.Duration;
import java.util.Optional;

/**
 * What each rank of {@code run} and {@code sweep} does.
 *
 * @param rounds how often it brings up, all-reduces and closes, on one backend
 * @param restart whether a killed process is started again, and survivors join it
 * @param window the window that is checked in place of the all-reduce, if any
 * @param regroup how the ranks make a second communicator to all-reduce in, if they do
 */
public record JobScript(
    int rounds,
    boolean restart,
    Optional<WindowFlags.Choice> window,
    Optional<RegroupJob> regroup) {
  /** One round of the standard job. */
  public static final JobScript PLAIN = new JobScript(1, false, Optional.empty(), Optional.empty());

  private static final int REJOINS = 1;
  private static final long SLOWEST_BYTES_PER_SECOND = 16 << 20;

  /** Refuses what cannot go together. */
  public JobScript {
    if (regroup.isPresent() && (window.isPresent() || restart)) {
      throw new WrongCall("--regroup goes with neither --window nor --restart. Leave one out.");
    }
  }

  /**
   * The ranks' code. With several rounds a warm-up round comes first, and {@code pause} runs after
   * it and after the last, while nothing of a round should be held.
   */
  public RankCode code(long bytes, RankCode pause) {
    RankCode job =
        window.isPresent()
            ? new WindowJob(bytes, window.get().toOptions())
            : regroup.map(how -> how.code(bytes)).orElseGet(() -> new StandardJob(bytes));
    if (restart) {
      return job.rejoining(REJOINS);
    }
    return rounds == 1
        ? job
        : rank -> {
          for (int round = 0; round <= rounds; round++) {
            job.run(rank);
            awaitReleased(rank);
            if (round == 0 || round == rounds) {
              pause.run(rank);
            }
          }
        };
  }

  /** The script as a job for real processes, which are counted between rounds. */
  public RealJob inRealProcesses(JobSpec job) {
    String script = Wire.write(this);
    long bytes = job.bytes();
    Duration timeout = job.timeout();
    Duration round =
        RealJob.usualTimeLimit(timeout).plusSeconds(bytes / SLOWEST_BYTES_PER_SECOND * job.ranks());
    return RealJob.onThisHost(
        job.layout(),
        job.environment(),
        job::options,
        rank ->
            Wire.read(script, JobScript.class)
                .code(bytes, _ -> RankProcess.awaitCensus(timeout))
                .run(rank),
        timeout,
        round.multipliedBy(rounds),
        restart);
  }

  private static void awaitReleased(Rank rank) throws InterruptedException {
    rank.backend().awaitReleased(rank.options().timeout().orElse(JobSpec.DEFAULT_TIMEOUT));
  }
}
