package dev.muster.harness.sweep;

import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Looks for the fewest faults, and then the fewest ranks, that fail in the same way. */
final class FailureMinimizer {
  private static final int SIMULATED_TRIES_PER_SIZE = 120;
  private static final int REAL_TRIES_PER_SIZE = 3;
  private static final int SEEDS = 24;

  private final String signature;
  private final List<Fault> always;
  private TrialJudge trialJudge;
  private TrialResult smallest;

  private FailureMinimizer(TrialJudge trialJudge, List<Fault> always, TrialResult failure) {
    this.always = always;
    this.trialJudge = trialJudge;
    this.smallest = failure;
    this.signature = failure.signature();
  }

  /** The faults in {@code always} are part of the job, and stay. */
  static Finding shrink(
      TrialJudge trialJudge, List<Fault> always, TrialResult failure, long occurrences) {
    FailureMinimizer shrinker = new FailureMinimizer(trialJudge, always, failure);
    if (!failure.endsTheSweep()) {
      shrinker.dropFaults();
      shrinker.dropRanks();
      shrinker.dropFaults();
    }
    return shrinker.finding(occurrences);
  }

  private Finding finding(long occurrences) {
    Trial trial = Trial.of(smallest.trial().seed(), smallest.trial().faults());
    Run run = trialJudge.runner().run(trial);
    TrialResult detailed = trialJudge.judge(run);
    // A real run, or one that is not deterministic, need not fail again.
    boolean again = detailed.failed() && !smallest.has(Breach.Kind.NOT_DETERMINISTIC);
    return new Finding(
        run,
        again ? detailed.breaches() : smallest.breaches(),
        trialJudge.runner().replay(trial),
        occurrences);
  }

  private void dropFaults() {
    for (Fault fault : ownFaults()) {
      List<Fault> rest = new ArrayList<>(ownFaults());
      rest.remove(fault);
      if (!adopt(trialJudge, smallest.trial().seed(), rest) && fault.lasting()) {
        rest.add(fault.once());
        adopt(trialJudge, smallest.trial().seed(), rest);
      }
    }
  }

  private void dropRanks() {
    int tries = trialJudge.runner().isSimulated() ? SIMULATED_TRIES_PER_SIZE : REAL_TRIES_PER_SIZE;
    boolean failsAnyway = failsAnyway(trialJudge);
    int least = 1 + always.stream().mapToInt(Fault::rank).max().orElse(0);
    for (int ranks = least; ranks < trialJudge.runner().layout().ranks(); ranks++) {
      Optional<TrialJudge> smaller = trialJudge.withRanks(ranks);
      // Code that is written for one size fails at another for a reason of its own.
      if (smaller.isEmpty() || (!failsAnyway && failsAnyway(smaller.get()))) {
        continue;
      }
      Trial trial = smallest.trial();
      Random random = new Random(trial.seed());
      for (int attempt = 0; attempt < tries; attempt++) {
        long seed = trial.seed() + attempt;
        if (adopt(smaller.get(), seed, moved(ownFaults(), ranks, attempt, random))) {
          return;
        }
      }
    }
  }

  /** The faults in a smaller job, where the same step may be another rank's, or an earlier call. */
  private static List<Fault> moved(List<Fault> faults, int ranks, int attempt, Random random) {
    List<Fault> moved = new ArrayList<>();
    for (Fault fault : faults) {
      int rank = attempt == 0 ? Math.min(fault.rank(), ranks - 1) : random.nextInt(ranks);
      int nth = attempt < SEEDS ? fault.nth() : 1 + random.nextInt(fault.nth());
      moved.add(new Fault(rank, fault.point(), nth, fault.lasting(), fault.effect(), fault.own()));
    }
    return moved;
  }

  private List<Fault> ownFaults() {
    return smallest.trial().faults().stream().filter(fault -> !always.contains(fault)).toList();
  }

  private boolean failsAnyway(TrialJudge where) {
    return IntStream.range(0, where.runner().isSimulated() ? SEEDS : 1)
        .allMatch(seed -> where.judge(new Trial(seed, always, Detail.LEDGER)).failed());
  }

  private boolean adopt(TrialJudge where, long seed, List<Fault> faults) {
    List<Fault> all = Stream.concat(always.stream(), faults.stream()).toList();
    TrialResult verdict = where.judge(new Trial(seed, all, Detail.LEDGER));
    boolean same = verdict.failed() && verdict.signature().equals(signature);
    if (same) {
      trialJudge = where;
      smallest = verdict;
    }
    return same;
  }
}
