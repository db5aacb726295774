package dev.muster.cli.process;

import dev.muster.cli.job.Job;
import dev.muster.cli.job.Script;
import dev.muster.conformance.worker.Census;
import dev.muster.harness.Breach;
import dev.muster.harness.Layout;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.Runner;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Function;

/** Runs a job again and again in real processes, which it keeps from one run to the next. */
public final class ProcessRunner implements Runner, AutoCloseable {
  private final Job job;
  private final Script script;
  private final Function<Trial, String> replay;
  private final Crew crew;

  /**
   * A single run.
   *
   * @param censuses with several rounds, the counts after the warm-up round and after the last
   */
  public record Single(Run run, List<Census> censuses) {}

  private record Counted(Run run, List<String> growth) {}

  /** A runner, which starts its processes when it first runs. */
  public ProcessRunner(Job job, Script script, Function<Trial, String> replay) {
    this.job = job;
    this.script = script;
    this.replay = replay;
    this.crew = new Crew(job, script, true);
  }

  /** Runs a job once, in new processes. */
  public static Single runOnce(Job job, Script script, Trial trial) throws InterruptedException {
    try (Crew crew = new Crew(job, script, script.rounds() > 1)) {
      crew.fill();
      Performance performance = new Performance(crew, job, script, trial);
      return new Single(performance.play(), performance.censuses());
    }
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
    return script.restart() ? Runner.faultKindsOfRestarts() : Runner.super.faultKinds();
  }

  @Override
  public String replay(Trial trial) {
    return replay.apply(trial);
  }

  /**
   * Also asks Linux and the driver. Growth that does not repeat is a one-time cost, and no leak.
   */
  @Override
  public Run run(Trial trial) {
    try {
      Counted counted = count(trial);
      if (!counted.growth().isEmpty() && counted.run().breaches().isEmpty()) {
        counted = count(trial);
      }
      Run run = counted.run();
      List<Breach> breaches = new ArrayList<>(run.audit().breaches());
      counted.growth().forEach(growth -> breaches.add(new Breach(Breach.Kind.LEAK, growth)));
      Audit audit = new Audit(breaches, run.audit().names(), "");
      return new Run(trial, run.layout(), run.timeout(), run.processes(), audit);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the run was interrupted");
    }
  }

  @Override
  public void close() {
    crew.close();
  }

  private Counted count(Trial trial) throws InterruptedException {
    crew.fill();
    Map<Integer, Census> each = crew.census();
    Performance performance = new Performance(crew, job, script, trial);
    Run run = performance.play();
    Census before = Crew.total(each, performance.spotless());
    if (performance.spotless().size() < crew.size()) {
      // A process that died, or was refused a release, has changed what all of them share.
      before = before.without(Census.Kind.FREE_DEVICE_BYTES).without(Census.Kind.SHM_ENTRIES);
    }
    return new Counted(run, crew.recount(performance.spotless(), before).growthSince(before));
  }
}
