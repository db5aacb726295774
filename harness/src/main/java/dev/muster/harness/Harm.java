package dev.muster.harness;

import dev.muster.Failure;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.Intrusion;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.probe.InjectedFault;
import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import java.time.Duration;
import java.util.List;

/** A fault that struck and may end the job, with the ranks that each observer may blame for it. */
record Harm(InjectedFault injected, Run run) {
  /** The faults of a run that may end it. Delays do once they add up to half the time-out. */
  static List<Harm> in(Run run) {
    Duration delays =
        run.injectedFaults().stream().map(Harm::delayOf).reduce(Duration.ZERO, Duration::plus);
    boolean delaysHarm = delays.compareTo(run.timeout().dividedBy(2)) > 0;
    return run.injectedFaults().stream()
        .filter(injected -> harms(injected.fault(), delaysHarm))
        .map(injected -> new Harm(injected, run))
        .toList();
  }

  Fault fault() {
    return injected.fault();
  }

  Effect effect() {
    return fault().effect();
  }

  /** The ranks that the fault struck. */
  List<Integer> victims() {
    Layout layout = run.layout();
    int rank = fault().rank();
    return switch (effect()) {
      case Effect.Kill _, Effect.Stall _, Effect.Terminate _ -> layout.ranksBeside(rank);
      case Effect.Outage _ -> layout.ranksOnHostOf(rank);
      case Effect.LoseGpu _ ->
          layout.ranksOnHostOf(rank).stream()
              .filter(each -> each == rank || metDriverError(each))
              .toList();
      case Effect.Fail(CudaError error) when error.isSticky() -> layout.ranksBeside(rank);
      // The driver starts once in a process, and a failure to start is kept for all of its ranks.
      case Effect.Fail _ when isAt("dlopen|cuInit") -> layout.ranksBeside(rank);
      default -> List.of(rank);
    };
  }

  /** Everyone may blame a victim. A host that is cut off may also blame those it cannot reach. */
  boolean mayBlame(int observer, int blamed) {
    return victims().contains(blamed) || isCutOff(observer);
  }

  /** Whether the fault leaves this rank alive, but with no way to hear what the others decide. */
  boolean isCutOff(int rank) {
    return (effect() instanceof Effect.Partition || effect() instanceof Effect.Reset)
        && victims().contains(rank);
  }

  /** Whether the host is still there afterwards, so that a broken connection has two live ends. */
  boolean breaksConnections() {
    return effect() instanceof Effect.Reset
        || (effect() instanceof Effect.Partition(Duration time) && !time.equals(Effect.MAX_TIME));
  }

  /** Whether SIGKILL followed SIGTERM, which makes two faults of one. */
  boolean killedAfterTerminating() {
    return effect() instanceof Effect.Terminate
        && victims().stream().anyMatch(rank -> run.outcome(rank).ending() == Outcome.Ending.KILLED);
  }

  boolean holdsTheLock() {
    return injected.locking()
        && (effect() instanceof Effect.Stall || effect() instanceof Effect.Delay);
  }

  boolean changesNetwork() {
    return effect() instanceof Effect.Fail
        && isAt("net(Load|Init|Devices|GetProperties)|ibv_(get_device_list|open_device|query_.*)");
  }

  /** Whether peers can learn of this without waiting for a deadline. */
  boolean showsAtOnce() {
    return switch (effect()) {
      case Effect.Fail(NativeError error) ->
          error.source() != NativeError.Source.OS
              || (injected.known() && !NativeCalls.isTransient(fault().point(), error));
      case Effect.LoseGpu _ -> true;
      case Effect.Kill _, Effect.Terminate _, Effect.Interrupt _ -> injected.known();
      default -> false;
    };
  }

  /** Whether the ranks that are still to come may find nobody who knows of the fault. */
  boolean mayBeHiddenFromLatecomers() {
    boolean dies = effect() instanceof Effect.Kill || effect() instanceof Effect.Terminate;
    boolean ofRoot = fault().rank() == 0 && run.layout().hostCount() > 1;
    return (dies && victims().size() > 1) || (ofRoot && (dies || fault().lasting()));
  }

  static Duration delayOf(InjectedFault injected) {
    return switch (injected.fault().effect()) {
      case Effect.Delay(Duration time) -> time;
      // A host counts as lost after half of the time-out.
      case Effect.Partition(Duration time) -> time.multipliedBy(2);
      default -> Duration.ZERO;
    };
  }

  /** A rank that shares a lost GPU, or has its memory open, gets the driver's error too. */
  private boolean metDriverError(int rank) {
    return run.outcomes().stream()
        .filter(outcome -> outcome.culprit().orElse(outcome.rank()) == rank)
        .flatMap(outcome -> outcome.failure().flatMap(Failure::nativeCall).stream())
        .anyMatch(call -> call.source() != NativeError.Source.OS);
  }

  private boolean isAt(String calls) {
    return fault().point().matches(calls);
  }

  private static boolean harms(Fault fault, boolean delaysHarm) {
    return switch (fault.effect()) {
      case Effect.Fail(NativeError error) ->
          fault.lasting() || !NativeCalls.isTransient(fault.point(), error);
      case Effect.Shorten _ -> false;
      case Effect.Partition _ -> delaysHarm;
      case Effect.Delay _ -> delaysHarm || fault.lasting();
      case Effect.Intrude(Intrusion how) -> how == Intrusion.SQUAT || how == Intrusion.UNLINK;
      default -> true;
    };
  }
}
