package dev.muster.harness.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.harness.Breach.Kind;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.Scenario;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Storage;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

class SweepTest {
  private static final long PAGE = 4096;

  /** Leaks its first mapping if the second fails. */
  private static void leaky(Rank rank) {
    Memory memory = rank.platform().memory();
    long first = memory.mapAnonymous(PAGE);
    long second = memory.mapAnonymous(PAGE);
    memory.unmap(second, PAGE);
    memory.unmap(first, PAGE);
  }

  /** Cleans up after one failure, but not after a second on the way. */
  private static void leakyWhileCleaningUp(Rank rank) {
    Platform platform = rank.platform();
    long address = platform.memory().mapAnonymous(PAGE);
    try {
      platform.descriptors().close(platform.sockets().create());
    } catch (PlatformException e) {
      platform.storage().readText("/etc/why");
      platform.memory().unmap(address, PAGE);
      throw e;
    }
    platform.memory().unmap(address, PAGE);
  }

  @Test
  void triesEachErrorAtEachCallOfEachRankUnderEachSchedule() {
    Set<String> tried = ConcurrentHashMap.newKeySet();
    Scenario scenario =
        Scenario.of(rank -> rank.platform().descriptors().close(rank.platform().sockets().create()))
            .check(
                run ->
                    run.injectedFaults()
                        .forEach(s -> tried.add(s.fault() + " " + run.trial().seed())));

    SweepReport report =
        Sweep.of(scenario)
            .kinds(Set.of(FaultKind.ERROR))
            .schedules(5)
            .secondFaults(0)
            .explore(0)
            .run();

    assertThat(report.points()).isEqualTo(2 * 3);
    assertThat(report.runs()).isEqualTo(5 + 2 * 2 * 5);
    assertThat(tried).hasSize(2 * 2 * 5).contains("0:socket:1=EMFILE 0", "1:socket:1=ENOBUFS 4");
  }

  @Test
  void shrinksToTheFewestFaultsAndRanks() {
    Scenario scenario = Scenario.of(SweepTest::leaky).ranks(6);

    Finding finding = shrunk(scenario, "4=late:1ms 5:mmap:2+=ENOMEM");

    assertThat(finding.replay()).isEqualTo("--ranks 1 --seed 0 --fault 0:mmap:2=ENOMEM");
    assertThat(finding.toString()).contains("SweepTest.leaky(");
  }

  @Test
  void doesNotShrinkToASizeForWhichTheCodeWasNotWritten() {
    RankCode code =
        rank -> {
          if (rank.count() < 3) {
            rank.platform().memory().mapAnonymous(PAGE);
          }
          leaky(rank);
        };

    assertThat(shrunk(Scenario.of(code).ranks(4), "3:mmap:2=ENOMEM").replay())
        .startsWith("--ranks 3");
  }

  private static Finding shrunk(Scenario scenario, String faults) {
    TrialJudge examiner = new TrialJudge(scenario.runner(), Set.of());
    return FailureMinimizer.shrink(examiner, List.of(), examiner.judge(scenario.run(faults)), 1);
  }

  @Test
  void findsWhatOnlyASecondFaultShows() {
    Sweep sweep =
        Sweep.of(Scenario.of(SweepTest::leakyWhileCleaningUp))
            .kinds(Set.of(FaultKind.ERROR))
            .explore(0);

    sweep.secondFaults(0).run().requireClean();
    Finding finding = sweep.secondFaults(100).run().findings().getFirst();
    assertThat(finding.run().trial().faults()).map(Fault::point).containsExactly("socket", "read");
  }

  @Test
  void aTransientErrorThatIsNotRetriedIsAFailure() {
    Scenario scenario =
        Scenario.of(
            rank -> {
              Platform platform = rank.platform();
              platform
                  .descriptors()
                  .close(platform.storage().open("/dev/shm", Storage.Open.UNNAMED));
            });

    assertThat(Sweep.of(scenario).run().findings())
        .singleElement()
        .satisfies(finding -> assertThat(finding.kind()).isEqualTo(Kind.NEEDLESS_FAILURE))
        .satisfies(finding -> assertThat(finding.replay()).endsWith("0:open:1=EINTR"));
  }

  @Test
  void givesTheSameResultsOnAnyNumberOfThreads() {
    List<Progress> progress = new ArrayList<>();
    Sweep sweep = Sweep.of(Scenario.of(SweepTest::leaky).ranks(3)).seed(7);

    String alone = sweep.threads(1).run().toString();

    assertThat(sweep.threads(5).progress(progress::add).run()).hasToString(alone);
    assertThat(progress)
        .map(Progress::stage)
        .containsSubsequence("single faults", "second faults", "exploring", "shrinking");
    assertThat(progress).map(Progress::runs).isSorted();
  }

  @Test
  void pollingAddsNoPoints() {
    Scenario scenario =
        Scenario.of(
                rank -> {
                  Descriptors descriptors = rank.platform().descriptors();
                  int eventfd = descriptors.createEventFd();
                  for (int tick = 0; tick < 100; tick++) {
                    descriptors.poll(new int[] {eventfd}, new int[] {Descriptors.READABLE}, 1000);
                  }
                  descriptors.close(eventfd);
                })
            .ranks(1);

    assertThat(Sweep.of(scenario).kinds(Set.of()).explore(0).run().points()).isEqualTo(4);
  }
}
