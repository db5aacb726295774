package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.probe.ProcessControl;
import dev.muster.harness.process.Assignment;
import dev.muster.harness.process.ProcessRanks;
import dev.muster.harness.process.ProcessReport;
import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.sim.ProcessKilled;
import dev.muster.sim.Report;
import dev.muster.sim.Schedule;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.SimulatedProcess.State;
import dev.muster.sim.Simulation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One run of a scenario: the launcher of its simulated processes. */
final class SimulatedJob {
  private static final Duration STALL_LOOK = Duration.ofMillis(100);
  private static final int MOST_PCT_DEPTH = 4;

  private final ScenarioSettings settings;
  private final Function<Platform, Backend> opener;
  private final Duration timeout;
  private final Trial trial;
  private final Simulation simulation;
  private final UniqueId id;
  private final List<Member> members = new CopyOnWriteArrayList<>();
  private final List<Integer> cuts = new CopyOnWriteArrayList<>();
  private final AtomicInteger restarts = new AtomicInteger();

  SimulatedJob(
      ScenarioSettings settings,
      Function<Platform, Backend> opener,
      Duration timeout,
      Trial trial) {
    this.settings = settings;
    this.opener = opener;
    this.timeout = timeout;
    this.trial = trial;
    SplittableRandom random = new SplittableRandom(trial.seed());
    byte[] secret = new byte[UniqueId.SECRET_BYTES];
    random.nextBytes(secret);
    this.id = UniqueId.withSecret(secret);
    Simulation.Builder builder =
        Simulation.on(settings.machineWithHosts())
            .seed(trial.seed())
            .schedule(trial.seed() % 2 == 0 ? Schedule.uniform() : pct(random, settings.layout))
            .timeLimit(settings.timeLimit.orElseGet(() -> timeLimit(timeout, trial)))
            .watchdog(settings.watchdog)
            .freeRunning(settings.freeRunning)
            // A run that a seed repeats can be made again for its stacks.
            .stacks(settings.freeRunning || trial.detail() != Detail.LEDGER)
            .modelLinks(settings.linkObserver.isPresent());
    settings.kernels.forEach(builder::kernel);
    settings.networks.forEach(builder::network);
    settings.plugin.ifPresent(plugin -> builder.plugin("libnccl-net.so", plugin));
    this.simulation = builder.build();
    settings.linkObserver.ifPresent(observer -> observer.accept(simulation));
  }

  Run run() {
    members.addAll(
        IntStream.range(0, settings.layout.processCount())
            .mapToObj(process -> new Member(process, 0, trial.faults()))
            .toList());
    members.forEach(Member::start);
    Report report = simulation.run();
    Map<String, ProcessReport> reports = new LinkedHashMap<>();
    members.forEach(member -> reports.put(member.process.name(), member.report()));
    List<Breach> breaches = new ArrayList<>(SimulatorAudit.breaches(report, reports));
    for (Member member : members) {
      if (member.process.state() == State.CRASHED && report.violations().isEmpty()) {
        breaches.add(new Breach(Breach.Kind.WRONG_RESULT, member.process.name() + " aborted"));
      }
    }
    return settings.check(
        new Run(
            trial,
            settings.layout,
            timeout,
            List.copyOf(reports.values()),
            SimulatorAudit.audit(report, breaches, simulation.calls())));
  }

  private void cutOff(int host, Duration time) {
    cuts.add(host);
    simulation.network().partition(Set.of(host));
    if (!time.equals(Effect.MAX_TIME)) {
      simulation.after(
          time,
          () -> {
            cuts.remove(Integer.valueOf(host));
            simulation.network().repair();
            cuts.forEach(other -> simulation.network().partition(Set.of(other)));
          });
    }
  }

  /** The seed also guesses the run's length, from a toy's to a whole bring-up's. */
  private static Schedule pct(SplittableRandom random, Layout layout) {
    return Schedule.pct(
        1 + random.nextInt(MOST_PCT_DEPTH), (long) layout.ranks() << random.nextInt(5, 13));
  }

  private static Duration timeLimit(Duration timeout, Trial trial) {
    return Duration.ofMinutes(2).plus(timeout.multipliedBy(20)).plus(delays(trial).multipliedBy(2));
  }

  private static Duration delays(Trial trial) {
    Duration sum = Duration.ZERO;
    for (Fault fault : trial.faults()) {
      if (fault.effect() instanceof Effect.Delay(Duration time)) {
        sum = sum.plus(time);
      } else if (fault.effect() instanceof Effect.Terminate(Duration grace)) {
        sum = sum.plus(grace);
      }
    }
    return sum;
  }

  /** One simulated process, and what the faults do to it. */
  private final class Member implements ProcessControl {
    private final int index;
    private final SimulatedProcess process;
    private final ProcessRanks processRanks;
    private final Map<Integer, Options> options = new TreeMap<>();
    private volatile @Nullable ProcessReport lastWords;
    private volatile boolean replaced;

    Member(int index, int restart, List<Fault> faults) {
      this.index = index;
      String name = "process " + index + (restart == 0 ? "" : " (restart " + restart + ")");
      List<Integer> hosts = settings.layout.hostOfProcess();
      this.process =
          hosts.isEmpty()
              ? simulation.newProcess(index, name, settings.environment)
              : simulation.newProcess(index, name, settings.environment, hosts.get(index));
      for (int rank : settings.layout.ranksIn(index)) {
        Options first = settings.optionsOf(rank, timeout);
        options.put(
            rank, restart == 0 ? first : first.generation(first.generation().orElse(0) + restart));
      }
      this.processRanks =
          new ProcessRanks(
              process.platform(),
              opener,
              this,
              new Assignment(id, settings.layout.ranks(), options),
              new Trial(trial.seed(), faults, trial.detail()));
    }

    void start() {
      processRanks.start(
          settings.code,
          (name, body) ->
              process.start(
                  name,
                  () -> {
                    body.run();
                    outliveThePeers();
                  }));
    }

    ProcessReport report() {
      ProcessReport said = lastWords;
      if (said != null) {
        return said;
      }
      return process.state() == State.CRASHED
          ? processRanks.report().killed()
          : processRanks.report();
    }

    @Override
    public void kill() {
      requireAlive();
      lastWords = processRanks.report().killed();
      settings.restartAfter.ifPresent(time -> simulation.after(time, this::restart));
      process.kill();
    }

    @Override
    public void killAfter(Duration grace) {
      requireAlive();
      simulation.after(
          grace,
          () -> {
            if (isAlive() && !processRanks.isFinished()) {
              kill();
            } else if (lastWords == null
                && !processRanks.report().outcomes().stream().allMatch(Outcome::succeeded)) {
              settings.restartAfter.ifPresent(time -> simulation.after(time, this::restart));
            }
          });
    }

    @Override
    public void stall() {
      requireAlive();
      simulation.after(STALL_LOOK, this::resumeIfLast);
      process.stop();
    }

    @Override
    public void loseGpu(int rank) {
      requireAlive();
      List<Integer> gpus = settings.visibleGpus(rank);
      Objects.requireNonNull(options.get(rank))
          .device()
          .filter(ordinal -> ordinal >= 0 && ordinal < gpus.size())
          .ifPresent(ordinal -> simulation.loseGpu(process.host(), gpus.get(ordinal)));
    }

    @Override
    public boolean failContext(int rank, CudaError error) {
      requireAlive();
      process.failContext(Objects.requireNonNull(options.get(rank)).device().orElse(0), error);
      return true;
    }

    @Override
    public void suffer(Effect.Outage outage) {
      requireAlive();
      int own = process.host();
      switch (outage) {
        case Effect.Reset _ ->
            members.stream()
                .map(member -> member.process.host())
                .distinct()
                .filter(other -> other != own)
                .forEach(other -> simulation.network().reset(own, other));
        case Effect.Partition(Duration time) -> cutOff(own, time);
        case Effect.LoseHost _ -> {
          members.stream()
              .filter(member -> member.process.host() == own && member.isAlive())
              .forEach(member -> member.lastWords = member.processRanks.report().killed());
          simulation.loseHost(own);
        }
      }
    }

    @Override
    public Platform outsider() {
      return process.platform();
    }

    @Override
    public long nanoTime() {
      return simulation.nanoTime();
    }

    /**
     * What a process has lent is freed by a task of its own once its slower peers let go, and a
     * release may be held up for longer than close waits. Neither is a leak. A delay may begin as
     * late as the end of the last rank or stall.
     */
    private void outliveThePeers() {
      long quietTime = delays(trial).plus(STALL_LOOK.multipliedBy(2)).toNanos();
      long quietSince = nanoTime();
      while (processRanks.isFinished()
          && processRanks.hasTasks()
          && nanoTime() - quietSince < quietTime) {
        try {
          process.platform().tasks().sleep(STALL_LOOK.toNanos());
        } catch (InterruptedException _) {
          // It was meant for the rank's code, which has ended.
        }
        if (members.stream().anyMatch(Member::isUnfinishedOrStalled)) {
          quietSince = nanoTime();
        }
      }
    }

    private boolean isUnfinishedOrStalled() {
      return isAtWork() || process.state() == State.STOPPED;
    }

    private void resumeIfLast() {
      if (members.stream().anyMatch(Member::isAtWork)) {
        simulation.after(STALL_LOOK, this::resumeIfLast);
      } else {
        process.resume();
      }
    }

    private void restart() {
      if (replaced) {
        return;
      }
      replaced = true;
      List<Fault> faults = new ArrayList<>(trial.faults());
      members.forEach(
          member -> member.report().injectedFaults().forEach(s -> faults.remove(s.fault())));
      Member replacement = new Member(index, restarts.incrementAndGet(), faults);
      members.add(replacement);
      replacement.start();
    }

    private boolean isAtWork() {
      return process.state() == State.RUNNING && !processRanks.isFinished();
    }

    private boolean isAlive() {
      return process.state() == State.RUNNING || process.state() == State.STOPPED;
    }

    // A dead process's threads still run their finally blocks, and may pass a fault's point there.
    private void requireAlive() {
      if (!isAlive()) {
        throw new ProcessKilled(process.name());
      }
    }
  }
}
