package dev.muster.conformance.rules;

import dev.muster.Bootstrap;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobOrder;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Resource;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** Section 13: ranks on several hosts. */
final class HostRules {
  /** A host is lost after half of this, and a busy machine must not seem so. */
  static final Duration CUT_TIMEOUT = Duration.ofSeconds(8);

  private static final int MANY_RANKS = 40;
  private static final long LARGE_BYTES = 200_000;

  /** A connection each way with a parent and eight children, and what a rank keeps for itself. */
  private static final int MOST_DESCRIPTORS = 2 * 9 + 7;

  private HostRules() {}

  static List<Rule> all() {
    return List.of(
        acrossHosts("13.1", HostRules::everyRankUsesTheNetwork),
        Rule.of("13.2", Jobs.SEVERAL, HostRules::theNetworkCanBeForced),
        Rule.of("13.3", Jobs.ANY, HostRules::ranksMeetInATree).needing(Need.MADE_TO_ORDER),
        acrossHosts("13.4", HostRules::anyAllGatherWillDo),
        acrossHosts("13.5", HostRules::strangersAreDropped),
        acrossHosts("13.6", HostRules::aMissingRootIsNamed),
        acrossHosts("13.7", HostRules::aDeathTravels),
        acrossHosts("13.8", HostRules::aCutFailsEveryRank),
        acrossHosts("13.9", HostRules::aFirstSendNeedsNoRoot),
        acrossHosts("13.10", HostRules::anIdWithAnAddressIsEnough));
  }

  private static Rule acrossHosts(String id, BiConsumer<Lab, Job> check) {
    return Rule.of(id, Jobs.SEVERAL, (lab, job) -> check.accept(lab, job.onTwoHosts()))
        .needing(Need.HOSTS);
  }

  private static void everyRankUsesTheNetwork(Lab lab, Job job) {
    Run run = lab.pass(job, rank -> new StandardJob(LARGE_BYTES).run(rank));
    Set<Integer> byNetwork = new HashSet<>();
    for (Link link :
        run.outcomes().stream()
            .flatMap(outcome -> outcome.joined().orElseThrow().links().stream())
            .toList()) {
      boolean apart = run.layout().hostOf(link.from()) != run.layout().hostOf(link.to());
      Expect.equal("that " + link + " is by network", link.kind() == LinkKind.NETWORK, apart);
      if (apart) {
        byNetwork.add(link.from());
      }
    }
    Expect.equal("the ranks with network links", byNetwork, Set.of(0, 1, 2, 3));
    for (Outcome outcome : run.outcomes()) {
      Outcome.Joined joined = outcome.joined().orElseThrow();
      Expect.that(joined.network().isPresent(), "a network to be named");
      Expect.equal(
          "the network", joined.network(), run.outcome(0).joined().orElseThrow().network());
      Expect.equal("the ring", joined.ring(), run.outcome(0).joined().orElseThrow().ring());
      Expect.equal(
          "the hosts round the ring",
          joined.ring().ranks().stream().map(run.layout()::hostOf).toList(),
          List.of(0, 0, 1, 1));
    }
  }

  private static void theNetworkCanBeForced(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join(rank.options().forceNetwork(true))) {
            Scripts.reduce(comm);
            Scripts.expectOnlyNetworkLinks(comm);
          }
        });
  }

  private static void ranksMeetInATree(Lab lab, Job job) {
    List<RankSpec> specs =
        IntStream.range(0, MANY_RANKS)
            .mapToObj(rank -> new RankSpec(rank, RankSpec.CPU, rank % 3))
            .toList();
    lab.pass(
        job.withRanks(specs).with(Job.Trait.ACROSS_HOSTS),
        rank -> {
          try (Communicator comm = rank.join(rank.options().forceNetwork(true))) {
            comm.barrier();
            long held = Scripts.count(rank, Resource.DESCRIPTOR);
            Expect.that(held > 0 && held <= MOST_DESCRIPTORS, "few descriptors, not " + held);
            comm.barrier();
          }
        });
  }

  private static void anyAllGatherWillDo(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          Options rootless = Options.defaults().timeout(Job.TIMEOUT).cpu(true);
          try (Communicator outer = NetworkRules.withoutPlugin(rank).join();
              Communicator comm = rank.backend().join(new Gatherer(outer), rootless)) {
            Scripts.reduce(comm);
            Expect.equal(
                "the network", comm.network(), Optional.of(NetworkRules.builtInNetwork(rank)));
          }
        });
  }

  private static void strangersAreDropped(Lab lab, Job job) {
    lab.pass(
        job.faulting(0, "accept4:1=intrude:junk").faulting(0, "accept4:2=intrude:silence"),
        Scripts::standard);
  }

  private static void aMissingRootIsNamed(Lab lab, Job job) {
    Run run =
        lab.run(job.within(Duration.ofMillis(300)).faulting(0, "start=absent"), Scripts::standard);
    expectFailures(run, List.of(1, 2, 3), Result.TIMEOUT, 0);
    Expect.says(run.outcome(1).message(), "never came", JobOrder.ROOT);
  }

  private static void aDeathTravels(Lab lab, Job job) {
    Run run = lab.run(job.faulting(3, "@joined=kill"), Scripts::standard);
    expectFailures(run, List.of(0, 1, 2), Result.REMOTE_ERROR, 3);
  }

  private static void aCutFailsEveryRank(Lab lab, Job job) {
    Run run = lab.run(job.within(CUT_TIMEOUT).faulting(1, "@joined=partition"), Scripts::standard);
    Expect.promisesKept(run);
    long deadline = run.injectedFaults().getFirst().nanos() + CUT_TIMEOUT.toNanos();
    for (Outcome outcome : run.outcomes()) {
      Expect.that(outcome.culprit().isPresent(), "a failure with a culprit: " + outcome);
      Expect.that(
          run.layout().hostOf(outcome.culprit().getAsInt()) != run.layout().hostOf(outcome.rank()),
          "a rank of the other host to be named: " + outcome);
      Expect.that(outcome.endedNanos() <= deadline, "an end within the time-out: " + outcome);
    }
  }

  private static void aFirstSendNeedsNoRoot(Lab lab, Job job) {
    Run run =
        lab.run(
            job.faulting(0, "@closed=kill"),
            rank -> {
              try (Communicator comm = rank.join();
                  Buffer buffer = Scripts.numbered(comm, comm.allocate(Float.BYTES), 1)) {
                if (comm.rank() == 1 || comm.rank() == 2) {
                  rank.sleep(Duration.ofMillis(500));
                  Transfer one =
                      comm.rank() == 1
                          ? Transfer.send(buffer, 1, DataType.FLOAT32, 2)
                          : Transfer.receive(buffer, 1, DataType.FLOAT32, 1);
                  comm.exchange(List.of(one), comm.stream());
                  Expect.allEqual("the message", buffer.readFloats(1), 2);
                }
              }
              rank.point("closed");
            });
    SplitRules.expectSurvivors(run, 0);
  }

  private static void anIdWithAnAddressIsEnough(Lab lab, Job job) {
    int maker = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator outer = rank.join()) {
            String text = rank.index() == maker ? rank.backend().newIdWithAddress().text() : "";
            byte[] told = outer.allGather(text.getBytes(StandardCharsets.UTF_8)).get(maker);
            UniqueId id = UniqueId.parse(new String(told, StandardCharsets.UTF_8));
            Options rootless = Options.defaults().timeout(Job.TIMEOUT).cpu(true);
            try (Communicator comm =
                rank.backend().join(id, rank.index(), rank.count(), rootless)) {
              Expect.equal("the nodes' leaders", comm.node().leaders(), List.of(0, 1));
              Scripts.reduce(comm);
            }
          }
        });
  }

  private static void expectFailures(Run run, List<Integer> ranks, Result code, int culprit) {
    Expect.promisesKept(run);
    for (int rank : ranks) {
      Expect.equal("the code of " + run.outcome(rank), run.outcome(rank).label(), code.name());
      Expect.blames(run.outcome(rank).failure().orElseThrow(), culprit);
    }
  }

  private record Gatherer(Communicator comm) implements Bootstrap {
    @Override
    public int rank() {
      return comm.rank();
    }

    @Override
    public int size() {
      return comm.size();
    }

    @Override
    public List<byte[]> allGather(byte[] value) {
      return comm.allGather(value);
    }
  }
}
