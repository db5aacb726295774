package dev.muster.harness.promises;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.harness.Breach;
import dev.muster.harness.Layout;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.sweep.Sweep;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.commons.support.ReflectionSupport;

/** Ways in which start-up and clean-up have failed for users of other libraries. */
class FieldConditionsTest {
  private static final long MIB = 1 << 20;
  private static final String SHARED = "/shared";
  private static final StandardJob JOB = new StandardJob(256);

  private static Scenario job(int ranks) {
    return Scenario.of(JOB).ranks(ranks);
  }

  private static Machine allIn(Container container) {
    return Machine.preset("pcie-8")
        .withContainer(container)
        .withEveryProcess(process -> process.withContainer(container.name()));
  }

  /**
   * With their annexes, six of these link buffers fit in Docker's /dev/shm, and the seventh does
   * not.
   */
  private static Scenario inDocker(int ranks, boolean memfdRefused) {
    return job(ranks)
        .machine(allIn(Container.isolated("docker").withMemfdRefused(memfdRefused)))
        .options(Options.defaults().peerAccess(false).cuMemHost(false).bufferSize(6500 * 1024));
  }

  private static void assertAllEndedWithin(Run run, Duration time) {
    long start = run.passages().getFirst().startNanos();
    assertThat(run.outcomes())
        .allSatisfy(rank -> assertThat(rank.endedNanos() - start).isLessThan(time.toNanos()));
  }

  @Test
  void f1_aSmallShmDoesNotMatterWhereMemfdWorks() {
    assertThatRun(inDocker(8, false).run()).keptEveryPromise().succeeded();
  }

  @Test
  void f1_aFullShmIsReportedWithTheNeedTheRoomAndTheFlag() {
    assertThatRun(inDocker(6, true).run()).keptEveryPromise().succeeded();

    assertThatRun(inDocker(7, true).run())
        .endedCleanly()
        .holdsNothing()
        .said("/dev/shm", "free", "--shm-size");
  }

  @Test
  void f2_pagesAreReservedSoThatAFullShmIsNoBusError() {
    RankCode sizesOnly =
        rank -> {
          Platform platform = rank.platform();
          int file = platform.storage().open("/dev/shm", Storage.Open.UNNAMED);
          platform.storage().resize(file, MIB);
          platform.words().store(platform.memory().mapShared(file, MIB), 1);
        };
    Machine full = allIn(Container.isolated("docker").withMemfdRefused(true).withShmBytes(0));

    assertThat(Scenario.of(sizesOnly).machine(full).run().toString()).contains("BUS_ERROR");
    assertThatRun(job(2).machine(full).run()).endedCleanly().said("ENOSPC");
  }

  @Test
  void f3_aKillAtAnyCallLeavesNoName() {
    Scenario scenario =
        inDocker(2, true)
            .cpuRanks()
            .options(Options.defaults().bufferSize(4096))
            .check(run -> assertThatRun(run).holdsNothing());

    kills(scenario).run().requireClean();
  }

  @Test
  void f3_theNextJobRemovesTheSocketFilesOfTheDeadAndNoOthers() {
    RankCode twoJobs =
        rank -> {
          if (rank.index() == 2) {
            rank.sleep(Duration.ofSeconds(1));
            List<String> before = rank.platform().storage().list("/run");
            rank.backend().join(rank.backend().newId(), 0, 1, rank.options()).close();
            assertThat(rank.platform().storage().list("/run"))
                .hasSize(before.size() / 2)
                .isNotEmpty();
          } else {
            // Each waits alone in a job of its own, and so has its sockets there.
            rank.backend().join(rank.backend().newId(), 0, 2, rank.options()).close();
          }
        };

    Run run =
        Scenario.of(twoJobs)
            .ranks(3)
            .options(Options.defaults().socketDirectory("/run"))
            .run("0=late:100ms, 0:ppoll=kill");

    assertThatRun(run).endedCleanly().holdsNothing().failedWith(Result.TIMEOUT, 1);
    assertThat(run.processes().getFirst().held()).isNotEmpty();
  }

  @Test
  void f6_aTimeOutListsTheRanksThatNeverCame() {
    Run run = job(5).run("0=absent, 3=absent");

    assertThatRun(run)
        .keptEveryPromise()
        .failedWith(Result.TIMEOUT, 1, 2, 4)
        .said("ranks 0, 3 never came");
  }

  @Test
  void f6_aLateRankIsWaitedForUpToTheDefaultDeadline() {
    Scenario byDefault =
        Scenario.of(rank -> rank.join(Options.defaults()).close()).timeLimit(Duration.ofHours(1));

    assertThatRun(byDefault.run("1=late:110s")).succeeded();
    assertThatRun(byDefault.run("1=absent")).keptEveryPromise().failedWith(Result.TIMEOUT, 0);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void f6_aRankThatDiesWhileAllWaitForAnotherIsMissedAtOnce(int victim) {
    RankCode code =
        rank -> {
          try (PendingJoin join =
              rank.backend().startJoin(rank.id(), rank.index(), 4, rank.options())) {
            rank.sleep(Duration.ofMillis(100));
            rank.point("waiting");
            join.await().close();
          }
        };

    // Rank 0 comes first, and so keeps the door.
    Run run =
        Scenario.of(code).ranks(3).run("1=late:10ms, 2=late:10ms, " + victim + ":@waiting=kill");

    assertThatRun(run).keptEveryPromise().failedWith(Result.REMOTE_ERROR, 2).blamed(victim);
    assertAllEndedWithin(run, Duration.ofSeconds(2));
  }

  @Test
  void f6_aPendingJoinCanBeCancelled() {
    RankCode code =
        rank -> {
          try (PendingJoin join =
              rank.backend().startJoin(rank.id(), rank.index(), 3, rank.options())) {
            if (rank.index() == 0) {
              join.await().close();
            }
            rank.sleep(Duration.ofMillis(500));
          }
        };

    Run run = Scenario.of(code).run();

    assertThatRun(run).endedCleanly().failedWith(Result.REMOTE_ERROR, 0).blamed(1);
    assertAllEndedWithin(run, Duration.ofSeconds(2));
  }

  @Test
  void f7_oneRankOutOfMemoryFailsAllAtOnceWithOneCause() {
    Scenario scenario =
        job(4).options(Options.defaults().cuMem(false).timeout(Duration.ofMinutes(2)));

    Run run = scenario.run("2:cuMemAlloc:1+=OUT_OF_MEMORY");

    assertThatRun(run)
        .keptEveryPromise()
        .failedWith(Result.CUDA_MALLOC_FAILED, 2)
        .failedWith(Result.REMOTE_ERROR, 0, 1, 3)
        .blamed(2)
        .said("cuMemAlloc", "OUT_OF_MEMORY");
    assertAllEndedWithin(run, Duration.ofSeconds(1));
  }

  @Test
  void f8_anIdWorksAgainAfterClose() {
    Scenario twice =
        Scenario.of(
                rank -> {
                  JOB.run(rank);
                  JOB.run(rank);
                })
            .ranks(3);

    schedules(twice, 30).run().requireClean();
  }

  @Test
  void f8_twoClaimsOnRankZeroFailOnEveryRankThatMadeOne() {
    RankCode code =
        rank -> rank.backend().join(rank.id(), rank.index() / 2, 3, rank.options()).close();

    assertAllDisagree(Scenario.of(code).ranks(3), "rank 0", "claimed twice");
  }

  @Test
  void f8_claimsThatDifferInTheRankCountSaySo() {
    RankCode code =
        rank ->
            rank.backend().join(rank.id(), rank.index(), 2 + rank.index(), rank.options()).close();

    assertAllDisagree(Scenario.of(code), "rank count", "2 on rank 0", "3 on rank 1");
  }

  @Test
  void f9_settingsThatDifferAreNamedWithBothValues() {
    Scenario scenario =
        job(3).optionsByRank(rank -> Options.defaults().bufferSize(rank == 2 ? 4096 : 8192));

    assertAllDisagree(scenario, "buffer size", "4096", "8192");
  }

  @Test
  void f9_versionsThatDifferAreNamedWithBothValues() {
    Scenario scenario =
        job(2)
            .machine(
                Machine.preset("dgx-a100")
                    .withProcess(1, setup -> setup.withVariable("NEWER", "1")));

    // The rank that comes second is the one that makes a claim.
    Run run =
        scenario
            .backend(
                platform ->
                    Backends.onGpus(
                        platform.self().environment("NEWER").isPresent()
                            ? claimingVersion(99, platform)
                            : platform))
            .run("1=late:10ms");

    assertThatRun(run)
        .endedCleanly()
        .failedWith(Result.RANK_MISMATCH, 0, 1)
        .said("protocol version", "99 on rank 1");
  }

  /** A claim starts alike in every version: its length, its tag, a proof, and then the version. */
  private static Platform claimingVersion(int version, Platform platform) {
    int claimTag = 3;
    int versionOffset = 3 * Integer.BYTES + 32;
    Sockets sockets =
        proxy(
            Sockets.class,
            (_, method, arguments) -> {
              if (method.getName().equals("send")
                  && arguments[1] instanceof ByteBuffer frame
                  && frame.getInt(Integer.BYTES) == claimTag) {
                frame.putInt(versionOffset, version);
              }
              return ReflectionSupport.invokeMethod(
                  method, platform.sockets(), arguments == null ? new Object[0] : arguments);
            });
    return proxy(
        Platform.class,
        (_, method, _) -> method.getName().equals("sockets") ? sockets : method.invoke(platform));
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  @Test
  void f10_fiftyCommunicatorsMadeAtOnceAllComeUp() {
    RankCode code =
        rank -> {
          List<PendingJoin> joins = new ArrayList<>();
          for (int i = 0; i < 50; i++) {
            byte[] secret = new byte[UniqueId.SECRET_BYTES];
            // The ranks start them in opposite orders.
            secret[0] = (byte) (rank.index() == 0 ? i : 49 - i);
            joins.add(
                rank.backend()
                    .startJoin(UniqueId.withSecret(secret), rank.index(), 2, rank.options()));
          }
          List<Communicator> all = joins.stream().map(PendingJoin::await).toList();
          (rank.index() == 0 ? all : all.reversed()).forEach(Communicator::barrier);
          all.forEach(Communicator::close);
        };

    for (int seed = 0; seed < 4; seed++) {
      Scenario scenario = Scenario.of(code).layout(Layout.packed(2, 1 + seed / 2));
      assertThatRun(scenario.run(new Trial(seed, List.of(), Detail.LEDGER))).keptEveryPromise();
    }
  }

  @Test
  void f14_containersThatShareOnlyANameDoNotMeetAndAreToldWhy() {
    assertThatRun(job(2).machine(twins(List.of())).run())
        .endedCleanly()
        .failedWith(Result.TIMEOUT, 0, 1)
        .said("MUSTER_SOCKET_DIR");
  }

  @Test
  void f14_equalHostNamesAndPidsAreNotTakenForOneProcess() {
    Run run =
        job(2)
            .machine(twins(List.of(SHARED)))
            .options(Options.defaults().socketDirectory(SHARED))
            .run();

    assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
    assertThat(run.outcome(0).joined().orElseThrow().links())
        .filteredOn(link -> link.to() == 1)
        .map(Link::kind)
        .containsAnyOf(LinkKind.IPC_DEVICE, LinkKind.SHARED_HOST);
  }

  /** Two containers with one host name, in each of which the rank has the same pid. */
  private static Machine twins(List<String> shared) {
    Machine machine = Machine.preset("dgx-a100");
    for (int process = 0; process < 2; process++) {
      String name = "pod-" + process;
      machine =
          machine
              .withContainer(
                  Container.isolated(name).withHostname("worker").withSharedDirectories(shared))
              .withProcess(process, setup -> setup.withContainer(name));
    }
    return machine;
  }

  /** The third process stands for a child of rank 1, and gets a copy of its every descriptor. */
  @Test
  void f24_aDeathIsNoticedWhileAChildKeepsTheSocketsOpen() {
    Endpoint child = new Endpoint.Abstract("child");
    RankCode code =
        rank -> {
          Sockets sockets = rank.platform().sockets();
          int socket = sockets.create();
          try {
            if (rank.index() == 2) {
              sockets.bind(socket, child);
              sockets.listen(socket, 1);
              rank.sleep(Duration.ofMinutes(1));
              return;
            }
            try (Communicator comm =
                rank.backend().join(rank.id(), rank.index(), 2, rank.options())) {
              if (rank.index() == 1) {
                sockets.connect(socket, child);
                bequeath(rank, socket);
              }
              rank.point("forked");
              comm.barrier();
            }
          } finally {
            rank.platform().descriptors().close(socket);
          }
        };

    Run run = Scenario.of(code).ranks(3).run("1:@forked=kill");

    assertThatRun(run).keptEveryPromise().failedWith(Result.REMOTE_ERROR, 0).blamed(1);
    assertThat(run.outcome(0).endedNanos() - run.strikes().getFirst().nanos())
        .isLessThan(100_000_000);
  }

  /** A descriptor that has been sent stays open for as long as it waits to be received. */
  private static void bequeath(Rank rank, int socket) {
    List<Integer> descriptors =
        rank.held().stream()
            .filter(held -> held.resource() == Resource.DESCRIPTOR)
            .map(held -> Integer.valueOf(held.handle()))
            .filter(descriptor -> descriptor != socket)
            .toList();
    assertThat(descriptors).isNotEmpty();
    for (int descriptor : descriptors) {
      assertThat(rank.platform().sockets().send(socket, ByteBuffer.allocate(1), descriptor))
          .isOne();
    }
  }

  @Test
  void f26_manyRoundsHoldNoMoreThanTheFirst() {
    RankCode code =
        rank -> {
          Set<List<String>> held = new HashSet<>();
          for (int round = 0; round < 20; round++) {
            JOB.run(rank);
            assertThat(rank.backend().awaitReleased(Duration.ofSeconds(1))).isTrue();
            rank.sleep(Duration.ofMillis(1));
            held.add(rank.held().stream().map(LedgerEntry::toString).toList());
          }
          assertThat(held).hasSize(1);
        };

    for (boolean cuMem : List.of(true, false)) {
      Run run = Scenario.of(code).ranks(3).options(Options.defaults().cuMem(cuMem)).run();
      assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "1:@idle=kill", "1:@idle=stall"})
  void f27_closeIsQuickAndRepeatableWhateverThePeerDoes(String fault) {
    RankCode code =
        rank -> {
          Communicator comm = rank.join();
          StandardJob.allReduce(comm, comm.allocate(64), 0);
          rank.sleep(Duration.ofMillis(rank.index() == 1 ? 100 : 500));
          rank.point("idle");
          var start = rank.clock().instant();
          comm.close();
          comm.close();
          assertThat(Duration.between(start, rank.clock().instant()))
              .isLessThan(Duration.ofMillis(100));
        };

    Run run = Scenario.of(code).options(Options.defaults().cuMem(false)).run(fault);

    assertThatRun(run).keptEveryPromise();
    assertThat(run.outcome(0).succeeded()).isTrue();
  }

  @Test
  void f30_everyErrorSaysWhoWhereWhichCallAndWhatToDo() {
    Scenario scenario = job(2).check(run -> run.outcomes().forEach(rank -> explains(run, rank)));

    Sweep.of(scenario)
        .kinds(Set.of(FaultKind.ERROR))
        .secondFaults(0)
        .explore(0)
        .run()
        .requireClean();
  }

  private static void explains(Run run, Outcome outcome) {
    if (outcome.succeeded()) {
      return;
    }
    Fault fault = run.trial().faults().getFirst();
    Failure failure =
        outcome.failure().orElseThrow(() -> new AssertionError("untyped: " + outcome));
    assertThat(List.of(failure.step(), failure.detail(), failure.remedy()))
        .noneMatch(String::isBlank);
    assertThat(failure.culprit().orElse(outcome.rank())).isEqualTo(fault.rank());
    if (outcome.rank() == fault.rank()) {
      assertThat(failure.nativeCall().map(Failure.NativeCall::name)).contains(fault.point());
    }
  }

  private static void assertAllDisagree(Scenario scenario, String... words) {
    Scenario checked =
        scenario.check(
            run -> {
              assertThat(run.outcomes()).map(Outcome::code).containsOnly("RANK_MISMATCH");
              assertThatRun(run).said(words);
            });
    schedules(checked, 30).ignoring(Breach.Kind.NEEDLESS_FAILURE).run().requireClean();
  }

  private static Sweep schedules(Scenario scenario, int runs) {
    return Sweep.of(scenario).kinds(Set.of()).secondFaults(0).explore(runs);
  }

  private static Sweep kills(Scenario scenario) {
    return Sweep.of(scenario).kinds(Set.of(FaultKind.KILL)).secondFaults(0).explore(0);
  }
}
