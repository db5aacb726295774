package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.Ring;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Section 5: the ring. */
final class OrderRules {
  private static final Comparator<Measured> BY_NVML =
      Comparator.comparing(Measured::isCpu)
          .thenComparingInt(Measured::nvmlIndex)
          .thenComparing(Measured::busId);

  private OrderRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of(
            "5.1", Jobs.ANY, (lab, job) -> expectRing(lab.ask(job, Measured::afterJob), BY_NVML)),
        Rule.of("5.2", Jobs.ACROSS_GPUS, OrderRules::ordinalsDoNotMatter).needing(Need.NVML),
        Rule.of("5.3", Jobs.SEVERAL_ON_GPUS, Jobs.choice(), OrderRules::cpuRanksComeLast),
        Rule.of("5.4", Jobs.ANY, OrderRules::linksStartAtTheNeighbours),
        Rule.of("5.5", Jobs.SEVERAL, Jobs.choice(), OrderRules::findsTheFastestRing)
            .needing(Need.MADE_TO_ORDER));
  }

  /** Every rank has the ring that this order gives, with ties broken by rank. */
  static void expectRing(JobResult<Measured> played, Comparator<Measured> order) {
    List<Integer> expected =
        Scripts.ranksBelow(played.answers().size()).stream()
            .sorted(Comparator.comparing(played.answers()::get, order))
            .toList();
    for (Outcome outcome : played.run().outcomes()) {
      Ring ring = outcome.joined().orElseThrow().ring();
      Expect.equal("the ring of rank " + outcome.rank(), ring.ranks(), expected);
      for (int rank : expected) {
        Expect.equal(
            "the position of rank " + rank, ring.positions().get(rank), expected.indexOf(rank));
      }
    }
  }

  /** A process for each rank, which sees the job's GPUs in an order that makes its own device 0. */
  static Job eachOnItsDeviceZero(Job job, boolean seesOthers) {
    return job.asProcesses()
        .startedWith(
            "CUDA_VISIBLE_DEVICES",
            rank ->
                job.site().gpus().stream()
                    .sorted(Comparator.comparing(gpu -> gpu.ordinal() != job.devices().get(rank)))
                    .limit(seesOthers ? Long.MAX_VALUE : 1)
                    .map(gpu -> "GPU-" + gpu.uuid())
                    .collect(Collectors.joining(",")))
        .onDevices(_ -> 0);
  }

  private static void ordinalsDoNotMatter(Lab lab, Job job) {
    expectRing(lab.ask(eachOnItsDeviceZero(job, true), Measured::afterJob), BY_NVML);
  }

  private static void cpuRanksComeLast(Lab lab, Job job, int choice) {
    Job mixed =
        job.onDevices(
            rank -> rank == choice % job.ranks() ? RankSpec.CPU : job.devices().get(rank));
    JobResult<Measured> played = lab.ask(mixed, Measured::afterJob);
    expectRing(played, BY_NVML);
    LinkRules.expectKinds(mixed, played);
  }

  private static void linksStartAtTheNeighbours(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            List<Integer> ring = comm.ring().ranks();
            int before = ring.indexOf(rank.index()) - 1 + ring.size();
            Expect.equal(
                "the order of links",
                comm.links().stream().map(link -> List.of(link.from(), link.to())).toList(),
                IntStream.range(0, ring.size())
                    .mapToObj(n -> List.of(rank.index(), ring.get((before + n) % ring.size())))
                    .toList());
          }
        });
  }

  private static void findsTheFastestRing(Lab lab, Job job, int choice) {
    Machine mesh = Machine.preset("dgx1-v100");
    List<Integer> gpus = new ArrayList<>(Scripts.ranksBelow(mesh.gpus().size()));
    Collections.shuffle(gpus, new Random(choice));
    Run run =
        lab.pass(
            job.on(mesh).onDevices(gpus::get), rank -> Scripts.joinAndReduce(rank, rank.options()));
    int best = bestScore(mesh, List.of(gpus.getFirst()), gpus.subList(1, job.ranks()));
    Ring first = run.outcome(0).joined().orElseThrow().ring();
    run.outcomes()
        .forEach(rank -> Expect.equal("the ring", rank.joined().orElseThrow().ring(), first));
    Expect.equal(
        "the score of " + first, score(mesh, first.ranks().stream().map(gpus::get).toList()), best);
  }

  private static int bestScore(Machine machine, List<Integer> path, List<Integer> rest) {
    int best = rest.isEmpty() ? score(machine, path) : 0;
    for (int next : rest) {
      List<Integer> longer = Stream.concat(path.stream(), Stream.of(next)).toList();
      best =
          Math.max(
              best, bestScore(machine, longer, rest.stream().filter(gpu -> gpu != next).toList()));
    }
    return best;
  }

  /** The NVLinks of the slowest step count first, and then those of all steps. */
  private static int score(Machine machine, List<Integer> ring) {
    var steps =
        IntStream.range(0, ring.size())
            .map(
                n ->
                    machine
                        .wiring()
                        .connections()
                        .at(ring.get(n), ring.get((n + 1) % ring.size()))
                        .nvLinks())
            .summaryStatistics();
    return 1000 * steps.getMin() + (int) steps.getSum();
  }
}
