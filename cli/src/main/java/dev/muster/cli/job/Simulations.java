package dev.muster.cli.job;

import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.harness.RankCode;
import dev.muster.harness.Scenario;
import java.time.Duration;
import java.util.Map;

/** Puts a job on the simulator. */
public final class Simulations {
  /** About what a launcher and a new JVM take. */
  private static final Duration RESTART_TIME = Duration.ofMillis(500);

  /** A rank has one of Muster's and one of its own. */
  private static final int BUFFERS = 2;

  private Simulations() {}

  /** The scenario of {@code run} and {@code sweep}. */
  public static Scenario of(JobFlags flags, JobSpec job, JobScript script) {
    Scenario scenario =
        of(flags, job, script.code(job.bytes(), _ -> {}))
            .replayedBy(
                (shrunk, trial) -> flags.replay(job.first(shrunk.layout().ranks()), script, trial));
    return script.restart() ? scenario.restartAfter(RESTART_TIME) : scenario;
  }

  /** A scenario in which the job's ranks run this code. */
  public static Scenario of(JobFlags flags, JobSpec job, RankCode code) {
    long heap = Runtime.getRuntime().maxMemory();
    if (job.bytes() > heap / BUFFERS / job.ranks()) {
      throw new WrongCall(
          "The simulator holds real bytes, and %s of %s do not fit Java's %d MiB. Lower --bytes, or"
                  .formatted(
                      Units.count((long) BUFFERS * job.ranks(), "buffer"),
                      Units.format(job.bytes()),
                      heap >> 20)
              + " raise the limit, as in MUSTER_JAVA_OPTS=-Xmx16g.");
    }
    Scenario scenario =
        Scenario.of(code)
            .machine(flags.machine())
            .layout(job.layout())
            .options(job.settings().toOptions().timeout(job.timeout()));
    for (Map.Entry<String, String> variable : job.environment().entrySet()) {
      scenario = scenario.environment(variable.getKey(), variable.getValue());
    }
    return job.onGpus() ? scenario.devices(job.devices()) : scenario.cpuRanks();
  }
}
