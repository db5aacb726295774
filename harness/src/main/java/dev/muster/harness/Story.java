package dev.muster.harness;

import dev.muster.Result;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.Intrusion;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.probe.Strike;
import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Judges what the ranks of a run say of its failure, against the faults that struck. */
final class Story {
  // An outsider who holds a rank's name looks like a second claim on that rank.
  private static final Effect SQUAT = new Effect.Intrude(Intrusion.SQUAT);

  /** How long a rank whose join has failed stays to tell latecomers. */
  private static final Duration LINGER = Duration.ofSeconds(1);

  private final Run run;
  private final List<Strike> strikes;
  private final boolean someAbsent;
  private final List<Strike> harms;
  private final Set<Integer> suspects = new TreeSet<>();
  private final List<Breach> breaches = new ArrayList<>();

  private Story(Run run) {
    this.run = run;
    this.strikes = run.strikes();
    this.someAbsent =
        run.outcomes().stream().anyMatch(other -> other.ending() == Outcome.Ending.ABSENT);
    Duration delays = strikes.stream().map(Story::delayOf).reduce(Duration.ZERO, Duration::plus);
    boolean delaysHarm = delays.compareTo(run.timeout().dividedBy(2)) > 0;
    this.harms = strikes.stream().filter(strike -> harms(strike.fault(), delaysHarm)).toList();
    harms.forEach(strike -> suspects.addAll(victimsOf(strike.fault())));
  }

  static List<Breach> breaches(Run run) {
    Story story = new Story(run);
    if (run.processes().size() > run.layout().processCount()) {
      story.judgeRestart();
    } else {
      run.outcomes().forEach(story::judge);
    }
    return story.breaches;
  }

  private void judge(Outcome outcome) {
    if (outcome.joined().isPresent() && someAbsent) {
      report(Breach.Kind.SPLIT_STORY, "a join succeeded without one of the ranks", outcome);
    }
    if (outcome.ending() != Outcome.Ending.FAILED) {
      return;
    }
    if (harms.isEmpty()) {
      String faults = strikes.isEmpty() ? "there was no fault" : "the faults would pass";
      report(Breach.Kind.NEEDLESS_FAILURE, faults, outcome);
    } else if (outcome.failure().isPresent() && !failedToJoinAgain(outcome)) {
      judgeBlame(outcome, outcome.failure().get().code());
      judgeSpeed(outcome, outcome.failure().get().code());
    }
  }

  /** A fault that ended an earlier job on some ranks keeps them from coming to the next. */
  private static boolean failedToJoinAgain(Outcome outcome) {
    return outcome.joined().isPresent()
        && outcome
            .failure()
            .filter(
                failure ->
                    failure.step().equals("joining") && failure.code() != Result.INTERNAL_ERROR)
            .isPresent();
  }

  private void judgeBlame(Outcome outcome, Result code) {
    OptionalInt culprit = outcome.culprit();
    boolean ofAnother = code == Result.REMOTE_ERROR || code == Result.TIMEOUT;
    if (code == Result.INTERNAL_ERROR) {
      report(Breach.Kind.WRONG_RESULT, "Muster met a bug of its own", outcome);
    } else if (code == Result.TIMEOUT && mayBeCutOff(outcome.rank())) {
      return;
    } else if (code == Result.TIMEOUT && cameAfterAllHadLeft(outcome)) {
      return;
    } else if (ofAnother && culprit.isPresent() && isSevered(outcome.rank())) {
      return;
    } else if (code == Result.RANK_MISMATCH) {
      if (harms.stream()
          .anyMatch(
              strike -> strike.fault().effect().equals(SQUAT) || changesNetwork(strike.fault()))) {
        return;
      }
      report(Breach.Kind.SPLIT_STORY, "a fault was taken for a disagreement", outcome);
    } else if (ofAnother && culprit.isEmpty()) {
      report(Breach.Kind.SPLIT_STORY, "no rank was named", outcome);
    } else if ((code == Result.TIMEOUT || (ofAnother && wasDelayed(outcome.rank())))
        && harms.size() > 1
        && hadFailed(culprit.getAsInt(), outcome)) {
      return;
    } else if (culprit.isEmpty() && isOfSharedBackend(outcome)) {
      return;
    } else if (!suspects.contains(culprit.orElse(outcome.rank()))) {
      report(Breach.Kind.SPLIT_STORY, "a rank without a fault was blamed", outcome);
    } else if (code == Result.REMOTE_ERROR
        && culprit.getAsInt() == outcome.rank()
        && harms.size() == 1) {
      report(Breach.Kind.SPLIT_STORY, "a rank's own failure lost its code", outcome);
    } else if (!ofAnother && culprit.orElse(outcome.rank()) != outcome.rank()) {
      report(Breach.Kind.SPLIT_STORY, "a peer's failure was not a remote error", outcome);
    }
  }

  private void judgeSpeed(Outcome outcome, Result code) {
    if (harms.size() != strikes.size() || !harms.stream().allMatch(Story::showsAtOnce)) {
      return;
    }
    long lag = outcome.endedNanos() - harms.getLast().nanos();
    // The only ranks that it had answered may have been threads beside it. And across hosts,
    // latecomers have nobody to ask but rank 0, which a lasting error may keep from answering.
    Fault first = harms.getFirst().fault();
    boolean dies =
        first.effect() instanceof Effect.Kill || first.effect() instanceof Effect.Terminate;
    boolean ofRoot = first.rank() == 0 && run.layout().hostCount() > 1;
    boolean joining = outcome.failure().orElseThrow().step().equals("joining");
    boolean mayBeUnknown =
        joining && ((dies && victimsOf(first).size() > 1) || (ofRoot && (dies || first.lasting())));
    long allowed = Math.max(run.timeout().toNanos() / 2, joining ? 2 * LINGER.toNanos() : 0);
    if (harms.size() == 1 && !mayBeUnknown && (code == Result.TIMEOUT || lag > allowed)) {
      report(Breach.Kind.SLOW_NOTICE, "it took " + lag / 1_000_000 + " ms to notice", outcome);
    }
  }

  /** After one death all ranks finish, unless some had already finished and left. */
  private void judgeRestart() {
    boolean someLeft =
        run.outcomes().stream()
            .filter(Outcome::succeeded)
            .anyMatch(outcome -> outcome.joined().map(Outcome.Joined::generation).orElse(0) == 0);
    if (harms.size() == 1 && !someLeft) {
      run.outcomes().stream()
          .filter(outcome -> outcome.ending() == Outcome.Ending.FAILED)
          .forEach(
              outcome ->
                  report(
                      Breach.Kind.NEEDLESS_FAILURE,
                      "the job did not restart (survivors must join again, as RankCode.rejoining has them do)",
                      outcome));
    }
  }

  /**
   * Whether a rank may find the others gone, or kept from it, and so cannot know whose fault it is.
   * That is a partition, after which each side names a rank that it cannot reach.
   */
  private boolean mayBeCutOff(int rank) {
    return harms.stream()
        .anyMatch(
            strike ->
                strike.fault().effect() instanceof Effect.Intrude
                    || (strike.locking() && holdsUp(strike.fault().effect()))
                    || (!showsAtOnce(strike) && victimsOf(strike.fault()).contains(rank)));
  }

  /** A delay that is harmless by itself may outlast the time for which failed ranks linger. */
  private boolean cameAfterAllHadLeft(Outcome outcome) {
    Duration delays =
        strikes.stream()
            .filter(strike -> strike.fault().rank() == outcome.rank())
            .map(Story::delayOf)
            .reduce(Duration.ZERO, Duration::plus);
    return outcome.failure().orElseThrow().step().equals("joining")
        && delays.compareTo(LINGER) >= 0;
  }

  /**
   * Whether a rank may blame any other. The two ends of a reset connection blame each other, and
   * either story may travel. A host that is cut off sees all others vanish, while they must name
   * one of its ranks.
   */
  private boolean isSevered(int rank) {
    return harms.stream()
        .map(Strike::fault)
        .anyMatch(
            fault ->
                switch (fault.effect()) {
                  case Effect.Reset _ -> true;
                  case Effect.Partition(Duration time) ->
                      !time.equals(Effect.MAX_TIME) || victimsOf(fault).contains(rank);
                  default -> false;
                });
  }

  /** A second fault can stop the news of the first, and those who had heard it are then gone. */
  private boolean hadFailed(int rank, Outcome witness) {
    return run.outcomes().stream()
        .anyMatch(
            other ->
                other.rank() == rank
                    && other.ending() == Outcome.Ending.FAILED
                    && other.endedNanos() < witness.endedNanos());
  }

  /** The thread that reads the news may be the delayed one, while another finds a peer gone. */
  private boolean wasDelayed(int rank) {
    return harms.stream()
        .map(Strike::fault)
        .anyMatch(fault -> fault.rank() == rank && fault.effect() instanceof Effect.Delay);
  }

  /** Closing a backend reports the refused releases of every rank that shared it. */
  private boolean isOfSharedBackend(Outcome outcome) {
    return outcome.failure().filter(failure -> failure.step().equals("closing")).isPresent()
        && run.layout().ranksBeside(outcome.rank()).stream().anyMatch(suspects::contains);
  }

  private List<Integer> victimsOf(Fault fault) {
    return switch (fault.effect()) {
      case Effect.Kill _, Effect.Stall _, Effect.Terminate _ ->
          run.layout().ranksBeside(fault.rank());
      case Effect.Outage _ -> run.layout().ranksOnHostOf(fault.rank());
      // Any rank that has a lost GPU's memory open may be the first to trip over it.
      case Effect.LoseGpu _, Effect.Intrude _ ->
          IntStream.range(0, run.layout().ranks()).boxed().toList();
      // The ranks of a process may share the context that the error ends.
      case Effect.Fail(CudaError error) when error.isSticky() ->
          run.layout().ranksBeside(fault.rank());
      case Effect.Fail _ ->
          run.layout().ranksBeside(fault.rank()).stream()
              .filter(rank -> rank == fault.rank() || sharesStartUp(fault))
              .toList();
      default -> List.of(fault.rank());
    };
  }

  private static boolean holdsUp(Effect effect) {
    return effect instanceof Effect.Stall || effect instanceof Effect.Delay;
  }

  /** The driver starts once in a process, and a failure to start is kept for all of its ranks. */
  private static boolean sharesStartUp(Fault fault) {
    return fault.point().equals("dlopen") || fault.point().equals("cuInit");
  }

  /**
   * A process whose plugin or RDMA device does not start chooses another network than its peers
   * have.
   */
  private static boolean changesNetwork(Fault fault) {
    return fault.effect() instanceof Effect.Fail
        && fault
            .point()
            .matches(
                "net(Load|Init|Devices|GetProperties)|ibv_(get_device_list|open_device|query_.*)");
  }

  /** Whether peers can learn of this without waiting for a deadline. */
  private static boolean showsAtOnce(Strike strike) {
    Fault fault = strike.fault();
    return switch (fault.effect()) {
      case Effect.Fail(NativeError error) ->
          error.source() != NativeError.Source.OS
              || (strike.known() && !NativeCalls.isTransient(fault.point(), error));
      case Effect.LoseGpu _ -> true;
      case Effect.Kill _, Effect.Terminate _, Effect.Interrupt _ -> strike.known();
      default -> false;
    };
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

  private static Duration delayOf(Strike strike) {
    return switch (strike.fault().effect()) {
      case Effect.Delay(Duration time) -> time;
      // Heartbeats are missed after half of the time-out.
      case Effect.Partition(Duration time) -> time.multipliedBy(2);
      default -> Duration.ZERO;
    };
  }

  private void report(Breach.Kind kind, String why, Outcome outcome) {
    breaches.add(new Breach(kind, why + "; " + outcome));
  }
}
