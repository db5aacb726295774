package dev.muster.harness.promises;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.harness.Breach;
import dev.muster.harness.Layout;
import dev.muster.harness.Outcome;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.sweep.Sweep;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import dev.muster.sim.machine.Machine;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.commons.support.ReflectionSupport;

/** Ways in which joining has failed for users of other libraries. */
class FieldConditionsTest {
  static final StandardJob JOB = new StandardJob(256);

  static Scenario job(int ranks) {
    return Scenario.of(JOB).ranks(ranks);
  }

  private static void assertAllEndedWithin(Run run, Duration time) {
    long start = run.traceEvents().getFirst().startNanos();
    assertThat(run.outcomes())
        .allSatisfy(rank -> assertThat(rank.endedNanos() - start).isLessThan(time.toNanos()));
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

  private static void assertAllDisagree(Scenario scenario, String... words) {
    Scenario checked =
        scenario.check(
            run -> {
              assertThat(run.outcomes()).map(Outcome::label).containsOnly("RANK_MISMATCH");
              assertThatRun(run).said(words);
            });
    schedules(checked, 30).ignoring(Breach.Kind.NEEDLESS_FAILURE).run().requireClean();
  }

  private static Sweep schedules(Scenario scenario, int runs) {
    return Sweep.of(scenario).kinds(Set.of()).secondFaults(0).explore(runs);
  }
}
