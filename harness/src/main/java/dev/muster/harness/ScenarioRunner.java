package dev.muster.harness;

import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.Runner;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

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
      return Runner.faultKindsOfRestarts();
    }
    Set<FaultKind> kinds = EnumSet.copyOf(Runner.super.faultKinds());
    if (IntStream.range(0, layout().ranks()).allMatch(settings::isOnGpu)) {
      kinds.add(FaultKind.LOSE_GPU);
    }
    if (layout().hostCount() > 1 && settings.hostsInUse() > 1) {
      kinds.addAll(Set.of(FaultKind.RESET, FaultKind.PARTITION, FaultKind.LOSE_HOST));
    }
    return kinds;
  }

  @Override
  public void requirePossible(Trial trial) {
    settings.requirePossible(trial);
  }

  @Override
  public boolean isSimulated() {
    return !settings.freeRunning;
  }

  @Override
  public Optional<Runner> withRanks(int ranks) {
    // A check speaks of particular ranks, and fewer ranks would be dealt to hosts differently.
    return settings.checks.isEmpty() && layout().hostCount() == 1 && settings.hostsInUse() == 1
        ? Optional.of(scenario.layout(layout().first(ranks)).runner())
        : Optional.empty();
  }
}
