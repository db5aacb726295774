package dev.muster.conformance.rules;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.Phase;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Question;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Run;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;

/** Section 3: how ranks meet. */
final class JoinRules {
  private record Times(long called, long returned) implements Serializable {}

  private JoinRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("3.1", Jobs.ANY, Jobs.choice(), JoinRules::idsAreRandomData),
        Rule.of("3.2", Jobs.ANY, JoinRules::waitsForAll),
        Rule.of("3.3", Jobs.ANY, JoinRules::checksArgumentsInOrder),
        Rule.of("3.4", Jobs.ON_GPUS, JoinRules::defaultsToTheCurrentDevice),
        Rule.of("3.5", Jobs.ANY, JoinRules::makesAllRanksFromOneThread),
        Rule.of("3.6", Jobs.ANY, Arbitraries.integers().between(2, 4), JoinRules::jobsOverlap),
        Rule.of("3.7", Jobs.SEVERAL, JoinRules::anIdCanBeUsedAgain),
        Rule.of("3.8", Jobs.SEVERAL, JoinRules::staleGenerationsAreRefused),
        Rule.of(
            "3.9", Jobs.SEVERAL, List.of("junk", "silence"), JoinRules::outsidersChangeNothing));
  }

  private static void idsAreRandomData(Lab lab, Job job, int choice) {
    Question<List<String>> twoIds =
        rank -> {
          UniqueId id = rank.backend().newId();
          byte[] bytes = id.bytes();
          Expect.equal("what an id holds open", rank.held(), List.of());
          Expect.that(bytes.length == 128 && bytes[127] == 0, "128 bytes that end in NUL");
          Expect.equal("the id from its bytes", UniqueId.fromBytes(bytes), id);
          Expect.equal("the id from its text", UniqueId.parse(id.text()), id);
          bytes[choice % id.text().length()] ^= 1;
          byte[] unterminated = "x".repeat(128).getBytes(StandardCharsets.US_ASCII);
          for (byte[] mangled : List.of(bytes, new byte[128], unterminated)) {
            Expect.fails(Result.INVALID_ARGUMENT, () -> UniqueId.fromBytes(mangled));
          }
          return List.of(id.text(), rank.backend().newId().text());
        };
    // A second job stands for processes that got the same pids.
    Job later = Job.of(job.site(), job.specs(), job.route(), job.seed() + 1);
    List<String> ids =
        Stream.of(job, later)
            .flatMap(each -> lab.ask(each, twoIds).answers().stream())
            .flatMap(List::stream)
            .toList();
    Expect.equal("the number of different ids", Set.copyOf(ids).size(), ids.size());
  }

  private static void waitsForAll(Lab lab, Job job) {
    List<Integer> devices = job.devices();
    JobResult<Times> played =
        lab.ask(
            job,
            rank -> {
              long called = Scripts.now(rank);
              try (Communicator comm = rank.join()) {
                Times times = new Times(called, Scripts.now(rank));
                expectIdentity(comm, rank.index(), devices);
                Expect.equal("the health", comm.failure(), Optional.empty());
                Expect.equal(
                    "the phases",
                    comm.phases().stream().map(Phase::name).toList(),
                    List.of("device", "rendezvous", "plan", "links"));
                long timed =
                    comm.phases().stream().mapToLong(phase -> phase.time().toNanos()).sum();
                Expect.that(
                    timed > 0 && timed <= times.returned() - called,
                    "the phases to lie within the join");
                return times;
              }
            });
    long lastCall = played.answers().stream().mapToLong(Times::called).max().orElseThrow();
    Expect.that(
        played.answers().stream().allMatch(times -> times.returned() >= lastCall),
        "no join to return before the last was called: " + played.answers());
  }

  private static void expectIdentity(Communicator comm, int rank, List<Integer> devices) {
    Expect.equal("the rank", comm.rank(), rank);
    Expect.equal("the size", comm.size(), devices.size());
    Expect.equal("the device", comm.device().orElse(RankSpec.CPU), devices.get(rank));
  }

  @SuppressWarnings("NullAway") // Nulls are among the wrong arguments.
  private static void checksArgumentsInOrder(Lab lab, Job job) {
    Result noSuchDevice = job.onGpus() ? Result.INVALID_DEVICE_INDEX : Result.SYSTEM_ERROR;
    int ranks = job.ranks();
    lab.pass(
        job.alone(),
        rank -> {
          Backend backend = rank.backend();
          UniqueId id = rank.id();
          Options options = rank.options();
          Expect.fails(Result.INVALID_ARGUMENT, () -> backend.join(null, -1, 0, options));
          Expect.fails(Result.INVALID_ARGUMENT, () -> backend.startJoin(id, 0, 1, null));
          Expect.fails(Result.INVALID_ARGUMENT, () -> backend.initAll(null, options));
          Expect.fails(Result.INVALID_ARGUMENT, () -> backend.initAll(1, null));
          for (int count : List.of(0, -ranks, Backend.MAX_RANKS + 1)) {
            Expect.fails(
                Result.UNSUPPORTED_DEVICE_COUNT, () -> backend.join(id, -1, count, options));
            Expect.fails(Result.UNSUPPORTED_DEVICE_COUNT, () -> backend.initAll(count, options));
          }
          for (int count : List.of(ranks, Backend.MAX_RANKS)) {
            for (int index : List.of(-1, count)) {
              Failure failure =
                  Expect.fails(Result.INVALID_RANK, () -> backend.join(id, index, count, options));
              Expect.says(failure.message(), "rank " + index, "0 to " + (count - 1));
            }
          }
          for (int device : List.of(-1, 4096)) {
            Expect.fails(noSuchDevice, () -> backend.join(id, 0, 1, options.device(device)));
            Expect.fails(noSuchDevice, () -> backend.initAll(List.of(device), options));
          }
          Scripts.expectReleased(rank);
        });
  }

  private static void defaultsToTheCurrentDevice(Lab lab, Job job) {
    lab.pass(
        job,
        rank ->
            Scripts.inContext(
                rank,
                () -> {
                  Options plain = Options.defaults().timeout(Job.TIMEOUT);
                  int device = rank.options().device().orElseThrow();
                  try (Communicator joined = rank.join(plain);
                      PendingJoin pending =
                          rank.backend()
                              .startJoin(
                                  Scripts.agreeOnId(rank, joined),
                                  rank.index(),
                                  rank.count(),
                                  plain);
                      Communicator started = pending.await()) {
                    Expect.equal("the device of a join", joined.device(), OptionalInt.of(device));
                    Expect.equal(
                        "the device of a started join", started.device(), OptionalInt.of(device));
                  }
                }));
  }

  private static void makesAllRanksFromOneThread(Lab lab, Job job) {
    List<Integer> devices = job.devices();
    Run run =
        lab.pass(
            job.alone().with(Job.Trait.RECORDED),
            rank -> {
              try (LocalRanks ranks = Scripts.initAll(rank, devices)) {
                for (int index = 0; index < devices.size(); index++) {
                  expectIdentity(ranks.communicators().get(index), index, devices);
                }
                Scripts.reduceOnEach(ranks);
              }
              try (LocalRanks first = rank.backend().initAll(1, rank.options())) {
                expectIdentity(
                    first.communicators().getFirst(), 0, List.of(Math.min(0, devices.getFirst())));
              }
              Scripts.expectReleased(rank);
            });
    Expect.that(
        Collections.disjoint(Scripts.calls(run), List.of("bind", "memfd_create")),
        "no name and no shared segment");
  }

  private static void jobsOverlap(Lab lab, Job job, int count) {
    lab.pass(
        job,
        rank -> {
          List<UniqueId> ids = new ArrayList<>();
          try (Communicator first = rank.join()) {
            while (ids.size() < count) {
              ids.add(Scripts.agreeOnId(rank, first));
            }
          }
          // Each rank starts with another job, and has another number in each.
          Map<Integer, PendingJoin> joins = new TreeMap<>();
          for (int n = 0; n < count; n++) {
            int which = (n + rank.index()) % count;
            int index = (rank.index() + which) % rank.count();
            joins.put(
                which,
                rank.backend().startJoin(ids.get(which), index, rank.count(), rank.options()));
          }
          List<Communicator> comms = joins.values().stream().map(PendingJoin::await).toList();
          Expect.that(
              joins.values().stream().allMatch(PendingJoin::isDone), "awaited joins to be done");
          joins.values().forEach(PendingJoin::close);
          comms.forEach(Scripts::reduce);
          comms.forEach(Communicator::close);
        });
  }

  private static void anIdCanBeUsedAgain(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          Scripts.joinAndReduce(rank, rank.options());
          try (Communicator comm = rank.join()) {
            if (rank.index() == 0) {
              comm.barrier();
              comm.abort();
            } else {
              FailureRules.barrierUnlessFailed(comm);
            }
            Expect.blames(Scripts.awaitFailure(rank, comm), 0);
          }
          rank.nextGeneration();
          Scripts.joinAndReduce(rank, rank.options());
        });
  }

  private static void staleGenerationsAreRefused(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          if (rank.index() == 0) {
            Expect.says(
                Expect.fails(Result.RANK_MISMATCH, rank::join).message(),
                "generation 0",
                "superseded");
          }
          rank.nextGeneration();
          Scripts.joinAndReduce(rank, rank.options());
        });
  }

  private static void outsidersChangeNothing(Lab lab, Job job, String how) {
    Run run = lab.pass(job.faultingAll("accept4=intrude:" + how), Scripts::standard);
    Expect.that(!run.injectedFaults().isEmpty(), "an outsider to call");
  }
}
