package dev.muster.harness.promises;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.harness.Layout;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Resource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each kind of fault that once broke a promise, at every place where it can strike. */
class RegressionsTest {
  private static final Scenario JOB = Scenario.of(new StandardJob(64));

  private static final Scenario MEETING =
      Scenario.of(rank -> rank.join().close())
          .ranks(3)
          .cpuRanks()
          .options(Options.defaults().bufferSize(4096));

  /** Puts an effect at each of rank 0's passes of a point in turn, under so many schedules. */
  private static void atEveryPass(Scenario scenario, String point, String effect, int schedules) {
    int struck = 0;
    for (long seed = 0; seed < schedules; seed++) {
      for (int nth = 1; ; nth++, struck++) {
        List<Fault> fault = Fault.parseAll("0:" + point + ":" + nth + effect);
        Run run = scenario.run(new Trial(seed, fault, Detail.LEDGER));
        if (!run.missedFaults().isEmpty()) {
          break;
        }
        assertThatRun(run).keptEveryPromise();
      }
    }
    assertThat(struck).isPositive();
  }

  /** Rank 1 waits for rank 2, which waits for rank 0, which shares rank 1's hardware queue. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @SuppressWarnings("try") // The parent may be closed early.
  void anOperationThatWaitsHoldsUpNoOtherRankOfItsContext(boolean parentCloses) {
    Scenario pairs =
        Scenario.of(
                rank -> {
                  int self = rank.index();
                  try (Communicator comm = rank.join();
                      Communicator first = comm.split(self % 2, self);
                      Communicator second = comm.split(Math.min(self, 1), self);
                      Buffer data = first.allocate(64)) {
                    if (parentCloses) {
                      comm.close();
                    }
                    rank.sleep(Duration.ofMillis(self == 0 ? 100 : 0));
                    for (Communicator pair : List.of(first, second)) {
                      if (pair.size() == 2) {
                        pair.allReduce(data, data, 16, DataType.INT32, ReduceOp.SUM, pair.stream());
                        pair.await(pair.stream());
                      }
                    }
                  }
                })
            .topology("single-h100")
            .layout(Layout.packed(3, 2))
            .environment("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    for (long seed = 0; seed < 4; seed++) {
      assertThatRun(pairs.run(new Trial(seed, List.of(), Detail.LEDGER))).keptEveryPromise();
    }
  }

  /**
   * Rank 0 drives its pair, and a kernel that spun for the world would get between its launches.
   */
  @Test
  void aGroupLeavesNoWaitingWorkBetweenTheLaunchesOfAnotherOperation() {
    int count = 300_000;
    Scenario group =
        Scenario.of(
                rank -> {
                  try (Communicator world = rank.join();
                      Communicator pair = world.split(rank.index() % 2, 0);
                      Buffer large = world.allocate(4L * count);
                      Buffer small = world.allocate(4)) {
                    long stream = world.stream();
                    rank.sleep(Duration.ofMillis(rank.index() == 2 ? 20 : 0));
                    Runnable both =
                        () -> {
                          pair.allReduce(large, large, count, DataType.INT32, ReduceOp.SUM, stream);
                          world.allReduce(small, small, 1, DataType.INT32, ReduceOp.SUM, stream);
                        };
                    rank.backend().group(List.of(pair, world), both);
                    world.await(stream);
                  }
                })
            .topology("single-h100")
            .layout(Layout.packed(3, 2));
    for (long seed = 0; seed < 4; seed++) {
      assertThatRun(group.run(new Trial(seed, List.of(), Detail.LEDGER))).keptEveryPromise();
    }
  }

  @Test
  void allRanksNameTheSameRankOfAStoppedProcess() {
    atEveryPass(JOB.layout(Layout.packed(4, 2)).cpuRanks(), "sendmsg", "=stall", 3);
  }

  @Test
  void aRankThatCannotPollAndReadsLittleAtATimeKeepsUp() {
    List<Fault> faults =
        List.of(Fault.parse("0:ppoll:6+=EINTR"), Fault.parse("0:recvmsg:1+=short:1"));
    Scenario job = JOB.layout(Layout.processes(2)).cpuRanks();
    assertThatRun(job.run(new Trial(1, faults, Detail.LEDGER))).keptEveryPromise().succeeded();
  }

  @Test
  void aReleaseIsTriedEvenIfItsContextCannotBeSet() {
    atEveryPass(JOB.ranks(1), "cuCtxSetCurrent", "=UNKNOWN", 1);
  }

  @Test
  void aSlowReleaseDoesNotRefuseNewMemoryAtTheSameAddress() {
    Scenario job = Scenario.of(new StandardJob(256)).layout(Layout.processes(2).onHosts(2));
    for (int nth = 1; nth <= 100; nth++) {
      List<Fault> fault = Fault.parseAll("1:cuCtxSetCurrent:" + nth + "=delay:1s");
      assertThat(job.run(new Trial(1, fault, Detail.LEDGER)).breaches()).isEmpty();
    }
  }

  @Test
  void memoryThatStaysPinnedStaysMapped() {
    Run run = JOB.ranks(1).run("0:cuMemHostUnregister=UNKNOWN");

    assertThatRun(run).keptEveryPromise();
    assertThat(run.refused())
        .map(LedgerEntry::resource)
        .containsExactly(Resource.MAPPING, Resource.HOST_REGISTRATION);
  }

  @Test
  void aRankThatIsStuckInTheDriverIsNamed() {
    atEveryPass(JOB, "cuStreamQuery", "=delay:8s", 1);
  }

  @Test
  void tryAgainIsNotTakenForALaterGeneration() {
    Run run = JOB.cpuRanks().run("1=late:1s, 0:connect:2=EAGAIN");

    assertThatRun(run).keptEveryPromise().succeeded();
  }

  @Test
  void aGuestThatGaveUpOnASlowHostIsNotTakenForDead() {
    List<Fault> faults = Fault.parseAll("1=late:1ms, 2=late:2s, 0:socketpair=delay:3s");
    for (long seed = 0; seed < 20; seed++) {
      assertThatRun(MEETING.run(new Trial(seed, faults, Detail.LEDGER)))
          .keptEveryPromise()
          .blamed(0);
    }
  }

  @Test
  void aRankThatOnlyTriesTheDoorIsNotTakenForItsSilentHost() {
    List<Fault> faults = Fault.parseAll("0=late:1ms, 1=late:1ms, 2:listen:3=delay:8s");
    for (long seed = 0; seed < 20; seed++) {
      Run run = MEETING.run(new Trial(seed, faults, Detail.LEDGER));
      assertThat(run.outcomes().subList(0, 2))
          .map(Outcome::culprit)
          .containsOnly(OptionalInt.of(2));
    }
  }

  @Test
  void tryAgainDoesNotHideASilentHost() {
    Run run = MEETING.ranks(2).run("1=late:1ms, 0:accept4=delay:8s, 1:connect:2=EAGAIN");

    assertThatRun(run).keptEveryPromise();
    assertThat(run.outcome(1).culprit()).hasValue(0);
  }

  /** The two silences together last longer than rank 2's time-out. */
  @Test
  void aRootThatIsCutOffJustAsItMissesARankIsNamed() {
    Scenario job =
        JOB.layout(Layout.processes(4).onHosts(2))
            .options(Options.defaults().timeout(Duration.ofSeconds(4)));
    List<Fault> faults =
        Fault.parseAll("3:cuCtxSetCurrent:40=stall, 0:cuCtxGetCurrent:30=partition");
    List<OptionalInt> named = new ArrayList<>();
    for (long seed = 0; seed < 15; seed++) {
      Run run = job.run(new Trial(seed, faults, Detail.LEDGER));
      assertThat(run.breaches()).as("%s", run).isEmpty();
      named.add(run.outcome(2).culprit());
    }
    assertThat(named).contains(OptionalInt.of(0));
  }

  @Test
  void aHostThatFailsAndThenStallsIsNamedByItsVisitor() {
    for (int nth = 2; nth <= 8; nth++) {
      Run run = MEETING.ranks(2).run("1=late:1ms, 0:sendmsg:1=ENOBUFS, 0:close:" + nth + "=stall");
      assertThatRun(run).keptEveryPromise();
      assertThat(run.outcome(1).culprit()).hasValue(0);
    }
  }

  @Test
  void aRankThatComesAfterFailedRanksHaveLeftNamesThemAll() {
    Run run = MEETING.run("1:socket:1=EMFILE, 2=late:1500ms");

    assertThatRun(run).keptEveryPromise();
    assertThat(run.outcome(2).toString()).contains("ranks 0, 1 never came");
  }

  @Test
  void aCancelledHostLeavesNobodyWaiting() {
    atEveryPass(MEETING, "socket", "=interrupt", 30);
    atEveryPass(MEETING.ranks(2), "ppoll", "=interrupt", 30);
  }

  @Test
  void theAuditWaitsForADelayThatBeginsAfterAStall() {
    Scenario job = JOB.ranks(3).cpuRanks().options(Options.defaults().bufferSize(4096));

    for (String delay : List.of("8s", "30s")) {
      Run run = job.run("2:@joined=stall, 0:munmap:1=stall, 0:munmap:1=delay:" + delay);
      assertThatRun(run).keptEveryPromise().holdsNothing();
    }
  }

  @Test
  void stayingForLatecomersIsNoSlowNoticeUnderAShortTimeOut() {
    Scenario hasty = MEETING.options(Options.defaults().timeout(Duration.ofSeconds(2)));

    atEveryPass(hasty, "recvmsg", "=ENOMEM", 4);
  }
}
