package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** Section 15: communicators that are made from another. */
final class SplitRules {
  private SplitRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("15.1", Jobs.ANY, Jobs.choice(), SplitRules::partsFollowColoursAndKeys),
        Rule.of("15.2", Jobs.SEVERAL, SplitRules::aPartIsAJobOfItsOwn),
        Rule.of("15.3", Jobs.SEVERAL, SplitRules::survivorsCarryOn),
        Rule.of("15.4", Jobs.SEVERAL, SplitRules::onlySurvivorsOfAFailureShrink),
        Rule.of("15.5", Jobs.SEVERAL, SplitRules::ranksGoOnWithoutOthers),
        Rule.of("15.6", Jobs.SEVERAL, List.of(false, true), SplitRules::oneSideOfAPartitionGoesOn)
            .needing(Need.HOSTS),
        Rule.of("15.7", Jobs.SEVERAL, SplitRules::theDeadCountForNeitherSide)
            .needing(Need.ONE_HOST));
  }

  /** Every promise was kept, and all ranks but the victim finished. */
  static void expectSurvivors(Run run, int victim) {
    Expect.promisesKept(run);
    for (Outcome outcome : run.outcomes()) {
      Expect.that(
          outcome.succeeded() == (outcome.rank() != victim),
          "only rank " + victim + " to die\n" + run);
    }
  }

  private static void partsFollowColoursAndKeys(Lab lab, Job job, int seed) {
    lab.pass(
        job,
        rank -> {
          Random random = new Random(seed);
          int[] colours = random.ints(rank.count(), -1, 2).toArray();
          int[] keys = random.ints(rank.count(), -1, 2).toArray();
          int colour = colours[rank.index()];
          try (Communicator comm = rank.join();
              Communicator part = comm.split(colour, keys[rank.index()])) {
            Expect.equal(
                "the part",
                oldRanks(rank, part),
                Scripts.ranksBelow(comm.size()).stream()
                    .filter(each -> colours[each] == colour)
                    .sorted(Comparator.comparingInt(each -> keys[each]))
                    .toList());
            Expect.equal("the device", part.device(), comm.device());
            Scripts.reduce(part);
            Scripts.reduce(comm);
          }
        });
  }

  private static void aPartIsAJobOfItsOwn(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          Communicator heir;
          try (Communicator comm = rank.join()) {
            try (Communicator doomed = comm.split(0, 0)) {
              comm.barrier();
              doomed.abort();
            }
            Scripts.reduce(comm);
            heir = comm.split(0, -comm.rank());
          }
          try (heir) {
            Scripts.reduce(heir);
          }
        });
  }

  private static void survivorsCarryOn(Lab lab, Job job) {
    int victim = FailureRules.victimOf(job);
    Run run =
        lab.run(
            job.asProcesses().faulting(victim, "@working=kill"),
            rank -> {
              try (Communicator comm = rank.join()) {
                FailureRules.barrierUnlessFailed(comm);
                rank.point("working");
                Expect.blames(
                    Expect.fails(Result.REMOTE_ERROR, () -> Scripts.reduce(comm)), victim);
                try (Communicator smaller = comm.shrink(Job.TIMEOUT)) {
                  Expect.equal(
                      "the survivors",
                      oldRanks(rank, smaller),
                      Scripts.ranksBelow(comm.size()).stream()
                          .filter(each -> each != victim)
                          .toList());
                  Scripts.reduce(smaller);
                }
              }
            });
    expectSurvivors(run, victim);
  }

  private static void onlySurvivorsOfAFailureShrink(Lab lab, Job job) {
    int victim = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            Expect.says(
                Expect.fails(Result.INVALID_USAGE, () -> comm.shrink(Job.TIMEOUT).close()).detail(),
                "has not failed");
            FailureRules.barrierUnlessFailed(comm);
            if (comm.rank() == victim) {
              comm.abort();
              Expect.blames(
                  Expect.fails(Result.INVALID_USAGE, () -> comm.shrink(Job.TIMEOUT).close()),
                  victim);
              return;
            }
            Expect.blames(Scripts.awaitFailure(rank, comm), victim);
            try (Communicator smaller = comm.shrink(Job.TIMEOUT)) {
              Expect.equal("the size", smaller.size(), comm.size() - 1);
            }
          }
        });
  }

  private static void ranksGoOnWithoutOthers(Lab lab, Job job) {
    int excluded = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            List<Integer> all = Scripts.ranksBelow(comm.size());
            for (int wrong : List.of(comm.rank(), comm.size(), -1)) {
              Expect.fails(Result.INVALID_RANK, () -> comm.without(Set.of(wrong)).close());
            }
            for (int round = 0; round < 2 && comm.rank() != excluded; round++) {
              try (Communicator smaller = comm.without(Set.of(excluded))) {
                Expect.equal(
                    "the ranks that stay",
                    oldRanks(rank, smaller),
                    all.stream().filter(each -> each != excluded).toList());
              }
            }
            Scripts.reduce(comm);
            FailureRules.barrierUnlessFailed(comm);
            comm.abort();
            try (Communicator again = comm.without(Set.of())) {
              Expect.equal("the ranks", oldRanks(rank, again), all);
              Scripts.reduce(again);
            }
          }
        });
  }

  /** It is a tie, of ranks 0 and 2 against 1 and 3. */
  private static void oneSideOfAPartitionGoesOn(Lab lab, Job job, boolean twoAreEnough) {
    Duration patience = Duration.ofSeconds(2);
    lab.pass(
        job.onTwoHosts().within(HostRules.CUT_TIMEOUT).faulting(1, "@working=partition"),
        rank -> {
          try (Communicator comm = rank.join()) {
            rank.sleep(Duration.ofMillis(200));
            rank.point("working");
            var _ = Scripts.awaitFailure(rank, comm);
            int side = comm.rank() % 2;
            if (side == 1 && !twoAreEnough) {
              Expect.says(
                  Expect.fails(Result.TIMEOUT, () -> comm.shrink(patience).close()).detail(),
                  "too few");
              return;
            }
            try (Communicator smaller =
                twoAreEnough ? comm.shrink(patience, 2) : comm.shrink(patience)) {
              Expect.equal("the survivors", oldRanks(rank, smaller), List.of(side, side + 2));
              Scripts.reduce(smaller);
            }
          }
        });
  }

  /** All ranks but the last are one process, which dies. */
  private static void theDeadCountForNeitherSide(Lab lab, Job job) {
    int last = job.ranks() - 1;
    List<RankSpec> specs =
        Scripts.ranksBelow(job.ranks()).stream()
            .map(rank -> new RankSpec(rank / last, job.devices().get(rank), 0))
            .toList();
    Run run =
        lab.run(
            job.withRanks(specs).faulting(0, "@working=kill"),
            rank -> {
              try (Communicator comm = rank.join()) {
                FailureRules.barrierUnlessFailed(comm);
                rank.point("working");
                var _ = Scripts.awaitFailure(rank, comm);
                try (Communicator alone = comm.shrink(Duration.ofSeconds(2))) {
                  Expect.equal("the size", alone.size(), 1);
                }
              }
            });
    Expect.promisesKept(run);
    Expect.that(run.outcome(last).succeeded(), "the last rank to go on\n" + run);
  }

  private static List<Integer> oldRanks(Rank rank, Communicator comm) {
    return comm.allGather(new byte[] {(byte) rank.index()}).stream()
        .map(value -> (int) value[0])
        .toList();
  }
}
