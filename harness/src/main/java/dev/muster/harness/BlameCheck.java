package dev.muster.harness;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.harness.fault.Effect;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Holds what the ranks say of a failure to the faults that struck, and to each other. */
final class BlameCheck {
  /** How long the manual says that a failed join stays for latecomers. Core is held to it. */
  private static final Duration LINGER = Duration.ofSeconds(1);

  private final Run run;
  private final List<Harm> harms;
  private final List<Breach> breaches = new ArrayList<>();
  private final Set<Excuse> excuses = EnumSet.noneOf(Excuse.class);

  /**
   * The ranks that had no fault and blame another with no excuse, by communicator. Those of one
   * must agree. Two parts of a split may have no victim in common.
   */
  private final Map<String, List<Outcome>> witnesses = new TreeMap<>();

  BlameCheck(Run run) {
    this.run = run;
    this.harms = Harm.in(run);
    if (run.processes().size() > run.layout().processCount()) {
      checkRestart();
    } else {
      run.outcomes().forEach(this::check);
      witnesses.values().forEach(this::checkAgreement);
    }
  }

  List<Breach> breaches() {
    return breaches;
  }

  Set<Excuse> excuses() {
    return excuses;
  }

  private void check(Outcome outcome) {
    if (outcome.joined().isPresent()
        && run.outcomes().stream().anyMatch(other -> other.ending() == Outcome.Ending.ABSENT)) {
      report(Breach.Kind.SPLIT_STORY, "a join succeeded without one of the ranks", outcome);
    }
    if (outcome.ending() != Outcome.Ending.FAILED) {
      return;
    }
    if (harms.isEmpty()) {
      String faults =
          run.injectedFaults().isEmpty() ? "there was no fault" : "the faults would pass";
      report(Breach.Kind.NEEDLESS_FAILURE, faults, outcome);
    } else {
      outcome.failure().ifPresent(failure -> check(outcome, failure));
    }
  }

  private void check(Outcome outcome, Failure failure) {
    if (failure.code() == Result.INTERNAL_ERROR) {
      report(Breach.Kind.WRONG_RESULT, "Muster met a bug of its own", outcome);
    } else if (outcome.joined().isPresent() && isOfJoin(failure)) {
      excuses.add(Excuse.JOINED_AGAIN);
    } else {
      Optional<String> wrong = wrongBlame(outcome.rank(), failure);
      if (wrong.isPresent()) {
        excuseFor(outcome, failure)
            .ifPresentOrElse(
                excuses::add, () -> report(Breach.Kind.SPLIT_STORY, wrong.get(), outcome));
      } else if (isOfAnother(failure) && !any(harm -> harm.victims().contains(outcome.rank()))) {
        witnesses.computeIfAbsent(failure.communicator(), _ -> new ArrayList<>()).add(outcome);
      }
      checkSpeed(outcome, failure);
    }
  }

  private Optional<String> wrongBlame(int rank, Failure failure) {
    int blamed = failure.culprit().orElse(rank);
    if (failure.code() == Result.RANK_MISMATCH) {
      return Optional.of("a fault was taken for a disagreement");
    } else if (isOfAnother(failure) && failure.culprit().isEmpty()) {
      return Optional.of("no rank was named");
    } else if (harms.stream().noneMatch(harm -> harm.mayBlame(rank, blamed))) {
      return Optional.of("a rank without a fault was blamed");
    } else if (!isOfAnother(failure) && blamed != rank) {
      return Optional.of("a peer's failure was not a remote error");
    } else if (failure.code() == Result.REMOTE_ERROR
        && blamed == rank
        && harms.size() == 1
        && !harms.getFirst().isCutOff(rank)) {
      return Optional.of("a rank's own failure lost its code");
    }
    return Optional.empty();
  }

  private Optional<Excuse> excuseFor(Outcome outcome, Failure failure) {
    return Stream.of(Excuse.values())
        .filter(excuse -> applies(excuse, outcome, failure))
        .findFirst();
  }

  private boolean applies(Excuse excuse, Outcome outcome, Failure failure) {
    int rank = outcome.rank();
    boolean timedOut = failure.code() == Result.TIMEOUT;
    boolean mismatch = failure.code() == Result.RANK_MISMATCH;
    return switch (excuse) {
      case FOUND_OTHERS_GONE ->
          timedOut
              && (any(harm -> !harm.showsAtOnce() && harm.victims().contains(rank))
                  || (isOfJoin(failure) && delayOf(rank).compareTo(LINGER) >= 0));
      case LOCK_HELD -> timedOut && any(Harm::holdsTheLock);
      case NAMES_TAKEN ->
          (timedOut || mismatch) && any(harm -> harm.effect() instanceof Effect.Intrude);
      case OTHER_NETWORK -> mismatch && any(Harm::changesNetwork);
      case EITHER_END ->
          isOfAnother(failure)
              && any(Harm::breaksConnections)
              && isConfirmedByAnEnd(failure.culprit());
      case NEWS_STOPPED ->
          (harms.size() > 1 || (isOfJoin(failure) && any(Harm::killedAfterTerminating)))
              && (timedOut || (isOfAnother(failure) && delayOf(rank).isPositive()))
              && culpritHadFailed(outcome);
      case SHARED_BACKEND ->
          (failure.culprit().isEmpty()
                  ? failure.step().equals(Failure.CLOSING)
                  : timedOut && any(harm -> harm.effect() instanceof Effect.Delay))
              && any(
                  harm ->
                      !Collections.disjoint(
                          harm.victims(),
                          run.layout().ranksBeside(failure.culprit().orElse(rank))));
      case STRUCK_TOGETHER, SEVERAL_FAULTS, JOINED_AGAIN, NOT_YET_MET -> false;
    };
  }

  private void checkAgreement(List<Outcome> together) {
    Set<Integer> named =
        together.stream()
            .map(witness -> witness.culprit().orElseThrow())
            .collect(Collectors.toCollection(TreeSet::new));
    if (named.size() < 2) {
      return;
    }
    if (harms.size() > 1) {
      excuses.add(Excuse.SEVERAL_FAULTS);
    } else if (allEndedByThemselves(named)) {
      excuses.add(Excuse.STRUCK_TOGETHER);
    } else {
      breaches.add(
          new Breach(
              Breach.Kind.SPLIT_STORY,
              "ranks name different ranks, "
                  + named
                  + "; "
                  + together.stream().map(Outcome::toString).collect(Collectors.joining("\n"))));
    }
  }

  /** Ranks that all ended by themselves are each noticed first by a different peer. */
  private boolean allEndedByThemselves(Set<Integer> named) {
    return named.stream()
        .map(run::outcome)
        .allMatch(
            outcome ->
                outcome.failure().isEmpty()
                    || outcome.failure().filter(failure -> !isOfAnother(failure)).isPresent());
  }

  private void checkSpeed(Outcome outcome, Failure failure) {
    if (run.injectedFaults().size() != 1 || !harms.getFirst().showsAtOnce()) {
      return;
    }
    Harm harm = harms.getFirst();
    long lag = outcome.endedNanos() - harm.injected().nanos();
    long allowed =
        Math.max(run.timeout().toNanos() / 2, isOfJoin(failure) ? 2 * LINGER.toNanos() : 0);
    if (failure.code() != Result.TIMEOUT && lag <= allowed) {
      return;
    }
    if (isOfJoin(failure) && harm.mayBeHiddenFromLatecomers()) {
      excuses.add(Excuse.NOT_YET_MET);
    } else {
      report(Breach.Kind.SLOW_NOTICE, "it took " + lag / 1_000_000 + " ms to notice", outcome);
    }
  }

  /** After one death all ranks finish, unless some had already finished and left. */
  private void checkRestart() {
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

  /** Only the two ends of a connection see it break, so one of them must have named that rank. */
  private boolean isConfirmedByAnEnd(OptionalInt culprit) {
    return culprit.isPresent()
        && run.outcomes().stream()
            .filter(end -> end.culprit().equals(culprit))
            .map(Outcome::rank)
            .anyMatch(
                end ->
                    run.layout().hostOf(end) == run.layout().hostOf(culprit.getAsInt())
                        || any(harm -> harm.isCutOff(end)));
  }

  private boolean culpritHadFailed(Outcome witness) {
    return witness.culprit().stream()
        .mapToObj(run::outcome)
        .anyMatch(
            other ->
                other.ending() == Outcome.Ending.FAILED
                    && other.endedNanos() < witness.endedNanos());
  }

  private Duration delayOf(int rank) {
    return run.injectedFaults().stream()
        .filter(injected -> injected.fault().rank() == rank)
        .map(Harm::delayOf)
        .reduce(Duration.ZERO, Duration::plus);
  }

  private boolean any(Predicate<Harm> condition) {
    return harms.stream().anyMatch(condition);
  }

  private static boolean isOfAnother(Failure failure) {
    return failure.code() == Result.REMOTE_ERROR || failure.code() == Result.TIMEOUT;
  }

  private static boolean isOfJoin(Failure failure) {
    return failure.step().equals(Failure.JOINING);
  }

  private void report(Breach.Kind kind, String why, Outcome outcome) {
    breaches.add(new Breach(kind, why + "; " + outcome));
  }
}
