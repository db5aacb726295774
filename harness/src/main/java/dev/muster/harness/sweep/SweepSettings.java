package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.Runner;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The values behind a {@link Sweep}, which changes only fresh copies. */
final class SweepSettings {
  final Runner runner;
  long seed;
  int schedules = 1;
  Set<FaultKind> kinds = EnumSet.noneOf(FaultKind.class);
  List<Fault> always = List.of();
  int stride = 1;
  boolean exhaustive;
  boolean ownCallsOnly;
  int secondFaults;
  int explored;
  Set<Breach.Kind> ignored = Set.of();
  boolean stopAtFirst;
  int threads = 1;
  Consumer<Progress> listener = _ -> {};

  SweepSettings(Runner runner) {
    this.runner = runner;
    kinds.addAll(runner.faultKinds());
  }

  SweepSettings copy() {
    SweepSettings copy = new SweepSettings(runner);
    copy.seed = seed;
    copy.schedules = schedules;
    copy.kinds = kinds;
    copy.always = always;
    copy.stride = stride;
    copy.exhaustive = exhaustive;
    copy.ownCallsOnly = ownCallsOnly;
    copy.secondFaults = secondFaults;
    copy.explored = explored;
    copy.ignored = ignored;
    copy.stopAtFirst = stopAtFirst;
    copy.threads = threads;
    copy.listener = listener;
    return copy;
  }
}
