package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.conformance.protocol.SimulatedJob.Script;
import dev.muster.sim.SimulatedProcess;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;

/** Ranks that come late, twice, wrongly or never, each under several schedules. */
class RendezvousTest {
  private static final int SEEDS = 6;

  private SimulatedJob job;

  @BeforeEach
  void newJob(RepetitionInfo repetition) {
    job = new SimulatedJob("dgx-a100", repetition.getCurrentRepetition());
  }

  @RepeatedTest(SEEDS)
  void aTimeOutListsWhoNeverCameEvenIfThatIsRankZero() {
    job.process(join(1, 4, OPTIONS)).process(join(3, 4, OPTIONS.timeout(Duration.ofSeconds(2))));
    assertThat(job.stories()).containsOnly("TIMEOUT@0");
    assertThat(job.endings)
        .allMatch(
            ending ->
                ending.thrown().getMessage().contains("ranks 0, 2 never came")
                    && ending.at().toSeconds() == 2);
  }

  @RepeatedTest(SEEDS)
  void aRankWithNoSuchDeviceTellsThoseWhoComeAfterIt() {
    job.process(join(0, 3, OPTIONS))
        .process(join(1, 3, OPTIONS.device(9)))
        .process(late(500, join(2, 3, OPTIONS)));
    assertThat(job.stories())
        .containsExactly("REMOTE_ERROR@1", "INVALID_DEVICE_INDEX@1", "REMOTE_ERROR@1");
    assertEndedWithinSeconds(1);
  }

  @RepeatedTest(SEEDS)
  void twoClaimsOnOneRankFailEveryone() {
    job.process(join(0, 2, OPTIONS))
        .process(join(0, 2, OPTIONS))
        .process(late(300, join(1, 2, OPTIONS)));
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
    assertThat(job.endings)
        .allMatch(
            ending -> ending.thrown().getMessage().contains("rank 0 of this id is claimed twice"));
  }

  @RepeatedTest(SEEDS)
  void aClaimOnARunningJobFailsAlone() {
    job.process(stay(0, OPTIONS)).process(stay(1, OPTIONS)).process(late(500, join(1, 2, OPTIONS)));
    assertThat(job.stories()).containsExactly("SUCCESS", "SUCCESS", "RANK_MISMATCH");
  }

  @RepeatedTest(SEEDS)
  void differentCountsFailEveryone() {
    job.process(join(0, 2, OPTIONS))
        .process(join(2, 3, OPTIONS))
        .process(late(300, join(1, 3, OPTIONS)));
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
    assertThat(job.endings)
        .allMatch(ending -> ending.thrown().getMessage().contains("the rank count is"));
  }

  @RepeatedTest(SEEDS)
  void theHostsDeathReachesARankThatComesAfterIt() {
    SimulatedProcess host = job.process(Map.of());
    job.thread(host, join(1, 3, OPTIONS))
        .process(late(100, join(0, 3, OPTIONS)))
        .process(late(700, join(2, 3, OPTIONS)));
    job.simulation.after(Duration.ofMillis(300), host::kill);
    assertThat(job.stories()).containsExactly("killed", "REMOTE_ERROR@1", "REMOTE_ERROR@1");
  }

  @RepeatedTest(SEEDS)
  void aStoppedHostIsNamedByGuestsThatItNeverGreeted() {
    SimulatedProcess host = job.process(Map.of());
    job.thread(host, join(1, 3, OPTIONS))
        .process(late(100, join(0, 3, OPTIONS)))
        .process(late(700, join(2, 3, OPTIONS)));
    job.simulation.after(Duration.ofMillis(300), host::stop);
    job.simulation.after(Duration.ofSeconds(20), host::kill);
    assertThat(job.stories()).containsExactly("killed", "TIMEOUT@1", "TIMEOUT@1");
  }

  @RepeatedTest(SEEDS)
  void aStragglerIsRefusedBeforeWhileAndAfterTheNextGenerationForms() {
    Options next = OPTIONS.generation(1);
    job.process(late(100, stay(0, next))).process(late(2000, stay(1, next)));
    job.process(join(1, 2, OPTIONS))
        .process(late(1500, join(1, 2, OPTIONS)))
        .process(late(3000, join(1, 2, OPTIONS)));
    assertThat(job.stories())
        .containsExactly("SUCCESS", "SUCCESS", "RANK_MISMATCH", "RANK_MISMATCH", "RANK_MISMATCH");
    assertThat(job.endings.subList(2, 5))
        .allMatch(ending -> ending.thrown().getMessage().contains("superseded"));
  }

  @RepeatedTest(SEEDS)
  void anIdWorksAgainAfterClose() {
    for (int rank = 0; rank < 3; rank++) {
      Script once = join(rank, 3, OPTIONS);
      job.process(
          backend -> {
            for (int round = 0; round < 3; round++) {
              once.run(backend);
            }
          });
    }
    job.succeed();
  }

  @RepeatedTest(SEEDS)
  void aCancelledJoinEndsAtOnceAndPeersHearOfIt() {
    job.process(join(0, 3, OPTIONS))
        .process(
            backend -> {
              PendingJoin pending = backend.startJoin(ID, 1, 3, OPTIONS);
              backend.platform().tasks().sleep(200_000_000);
              assertThat(pending.isDone()).isFalse();
              pending.close();
              assertThat(pending.isDone()).isTrue();
              pending.await();
            })
        .process(late(600, join(2, 3, OPTIONS)));
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "INVALID_USAGE", "REMOTE_ERROR@1");
    assertThat(job.endings.get(1).at()).isLessThan(Duration.ofMillis(300));
  }

  @RepeatedTest(SEEDS)
  void oneThreadCanJoinTwoRanksWithoutBlocking() {
    job.process(
            backend -> {
              try (PendingJoin first = backend.startJoin(ID, 0, 2, OPTIONS);
                  PendingJoin second = backend.startJoin(ID, 1, 2, OPTIONS.device(1))) {
                assertThat(first.await().device()).hasValue(0);
                assertThat(second.await().device()).hasValue(1);
              }
            })
        .succeed();
  }

  @RepeatedTest(SEEDS)
  void theNextJobSweepsSocketFilesThatKilledRanksLeft() {
    Options inDirectory = OPTIONS.socketDirectory("/shared");
    SimulatedProcess victim = job.process(Map.of());
    job.thread(victim, join(0, 2, inDirectory));
    job.simulation.after(Duration.ofMillis(100), victim::kill);
    job.simulation.after(
        Duration.ofMillis(900), () -> assertThat(job.simulation.names()).hasSize(3));
    job.process(late(1000, join(0, 2, inDirectory))).process(late(1000, join(1, 2, inDirectory)));
    assertThat(job.stories()).containsExactly("killed", "SUCCESS", "SUCCESS");
  }

  private void assertEndedWithinSeconds(int seconds) {
    assertThat(job.endings).allMatch(ending -> ending.at().toSeconds() < seconds);
  }

  private static Script join(int rank, int ranks, Options options) {
    return backend -> {
      try (Communicator comm = backend.join(ID, rank, ranks, options)) {
        comm.barrier();
      }
    };
  }

  /** One of two ranks whose job runs for five seconds. */
  private static Script stay(int rank, Options options) {
    return backend -> {
      try (Communicator comm = backend.join(ID, rank, 2, options)) {
        backend.platform().tasks().sleep(5_000_000_000L);
        comm.barrier();
      }
    };
  }

  private static Script late(long millis, Script script) {
    return backend -> {
      backend.platform().tasks().sleep(millis * 1_000_000);
      script.run(backend);
    };
  }
}
