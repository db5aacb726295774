package dev.muster.harness;

import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.Runner;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** A {@link Scenario} as a sweep drives it. */
record ScenarioRunner(Scenario scenario, ScenarioSettings settings) implements Runner {
  @Override
  public Layout layout() {
    return scenario.layout();
  }

  @Override
  public Duration timeout() {
    return scenario.timeout();
  }

  @Override
  public Run run(Trial trial) {
    return scenario.run(trial);
  }

  @Override
  public String replay(Trial trial) {
    return settings.replay.apply(scenario, trial);
  }

  @Override
  public Set<FaultKind> faultKinds() {
    if (settings.restartAfter.isPresent()) {
      // After any other failure nobody is replaced, so the next generation has no promise to keep.
      return EnumSet.of(FaultKind.KILL, FaultKind.TERMINATE, FaultKind.SHORT, FaultKind.DELAY);
    }
    Set<FaultKind> kinds = EnumSet.copyOf(Runner.super.faultKinds());
    if (!settings.cpuRanks) {
      kinds.add(FaultKind.LOSE_GPU);
    }
    if (layout().hostCount() > 1) {
      kinds.addAll(Set.of(FaultKind.RESET, FaultKind.PARTITION, FaultKind.LOSE_HOST));
    }
    return kinds;
  }

  @Override
  public boolean isSimulated() {
    return !settings.freeRunning;
  }

  @Override
  public Optional<Runner> withRanks(int ranks) {
    // A check speaks of particular ranks, and fewer ranks would be dealt to hosts differently.
    return settings.checks.isEmpty() && layout().hostCount() == 1
        ? Optional.of(scenario.layout(layout().first(ranks)).runner())
        : Optional.empty();
  }
}
