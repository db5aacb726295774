package dev.muster.harness.real;

import dev.muster.harness.Layout;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.Runner;
import java.time.Duration;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** A job in real processes, as a sweep drives it. */
public final class RealRunner implements Runner {
  private final RankProcesses processes;
  private final RealJob job;
  private final Function<Trial, String> replay;
  private final UnaryOperator<Run> checks;

  /** A runner, which starts its processes when it first runs. {@code checks} may add breaches. */
  public RealRunner(
      boolean onGpus, RealJob job, Function<Trial, String> replay, UnaryOperator<Run> checks) {
    this.processes = new RankProcesses(onGpus);
    this.job = job;
    this.replay = replay;
    this.checks = checks;
  }

  @Override
  public Layout layout() {
    return job.layout();
  }

  @Override
  public Duration timeout() {
    return job.timeout();
  }

  @Override
  public Set<FaultKind> faultKinds() {
    return job.restart() ? Runner.faultKindsOfRestarts() : Runner.super.faultKinds();
  }

  @Override
  public String replay(Trial trial) {
    return replay.apply(trial);
  }

  @Override
  public synchronized Run run(Trial trial) {
    requirePossible(trial);
    return checks.apply(processes.run(job, trial, () -> {}).run());
  }

  @Override
  public synchronized void close() {
    processes.close();
  }
}
