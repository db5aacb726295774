package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.said;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is named when a transfer between hosts finds no partner. The time-out is 10 s. */
class SpanningTransfersTest {
  /** Rank 1 sends to rank 2, which is not its neighbour in the tree. */
  private static void pass(Communicator comm, Buffer buffer, int times) {
    for (int i = 0; i < times; i++) {
      if (comm.rank() == 1) {
        comm.send(buffer, 1, FLOAT32, 2, 0);
      } else if (comm.rank() == 2) {
        comm.receive(buffer, 1, FLOAT32, 1, 0);
      }
    }
  }

  /** Rank 2 waits for its partner, rank 1, which waits for {@code last}. Sleeps are in seconds. */
  private static RankScript chain(int last, int lastSleeps, int partnerSleeps) {
    return (comm, platform) -> {
      Buffer buffer = comm.allocate(4);
      if (comm.rank() == last) {
        platform.tasks().sleep(lastSleeps * SECOND);
        comm.send(buffer, 1, FLOAT32, 1, 0);
      } else if (comm.rank() == 1) {
        platform.tasks().sleep(partnerSleeps * SECOND);
        comm.receive(buffer, 1, FLOAT32, last, 0);
        comm.await(0);
      }
      pass(comm, buffer, 1);
    };
  }

  /** What a slow peer needs is released after close, and a process is audited as it exits. */
  private static RankScript outlivingPeers(RankScript script) {
    return (comm, platform) -> {
      try (comm) {
        script.run(comm, platform);
      } finally {
        platform.tasks().sleep(30 * SECOND);
      }
    };
  }

  @ParameterizedTest
  @CsvSource({"0, has closed its communicator or died", "2, without the matching send or receive"})
  void aPartnerThatHasClosedIsNamedBeforeTheTimeOut(int matched, String words) {
    SimulatedJob job =
        ClusterJob.spread(
                3, 1, (comm, _) -> pass(comm, comm.allocate(4), matched + comm.rank() / 2))
            .job;
    assertThat(job.stories()).containsExactly("SUCCESS", "SUCCESS", "REMOTE_ERROR@1");
    assertThat(said(job, 2)).contains(words);
    assertThat(job.endings.get(2).at().toSeconds()).isLessThan(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void aPartnerThatIsLateIsNamedAtTheTimeOut(int matched) {
    SimulatedJob job =
        ClusterJob.spread(
                3,
                1,
                (comm, platform) -> {
                  Buffer buffer = comm.allocate(4);
                  pass(comm, buffer, matched);
                  platform.tasks().sleep(comm.rank() == 2 ? 0 : 14 * SECOND);
                  pass(comm, buffer, 1);
                  comm.barrier();
                })
            .job;
    assertThat(job.stories()).containsOnly("TIMEOUT@1");
    assertThat(job.endings.get(2).at().toSeconds()).isBetween(10L, 12L);
  }

  @ParameterizedTest(name = "it began to wait after {1} s")
  @CsvSource({"14, 0", "20, 6"})
  void aPartnerThatWaitsForAnotherIsNotToBlame(int lastSleeps, int partnerSleeps) {
    SimulatedJob job = ClusterJob.spread(3, 1, chain(0, lastSleeps, partnerSleeps)).job;
    assertThat(job.stories()).containsOnly("TIMEOUT@0");
  }

  @Test
  void aPartnerThatWasLateOnceIsNotBlamedForAnother() {
    SimulatedJob job =
        ClusterJob.spread(
                3,
                1,
                (comm, platform) -> {
                  Buffer buffer = comm.allocate(4);
                  platform.tasks().sleep(comm.rank() == 1 ? 6 * SECOND : 0);
                  pass(comm, buffer, 1);
                  platform.tasks().sleep(comm.rank() == 0 ? 20 * SECOND : 0);
                  comm.barrier();
                })
            .job;
    assertThat(job.stories()).containsOnly("TIMEOUT@0");
  }

  @Test
  void aRankThatHasClosedIsNotBlamedForTheEndOfAChain() {
    SimulatedJob job = ClusterJob.spread(4, 1, outlivingPeers(chain(3, 20, 2))).job;
    assertThat(job.stories()).containsExactly("SUCCESS", "TIMEOUT@3", "TIMEOUT@3", "TIMEOUT@3");
  }

  @ParameterizedTest(name = "rank 3 on host {0}")
  @ValueSource(ints = {1, 2, 3})
  void aBusyRankThatNobodyWaitsForIsNotBlamedForTheEndOfAChain(int host) {
    RankScript rankZeroIsBusy =
        (comm, platform) -> {
          chain(3, 20, 2).run(comm, platform);
          platform.tasks().sleep(comm.rank() == 0 ? 20 * SECOND : 0);
          comm.barrier();
        };
    SimulatedJob job =
        new ClusterJob(4, 1)
            .ranks(List.of(0, 1, 2, host), _ -> true, outlivingPeers(rankZeroIsBusy))
            .job;
    assertThat(job.stories()).containsOnly("TIMEOUT@3");
  }

  @Test
  void aRankThatHasClosedIsNotBlamedForOthersThatWaitInACircle() {
    RankScript receiveFromNext =
        (comm, _) -> {
          Buffer buffer = comm.allocate(4);
          if (comm.rank() > 0) {
            comm.receive(buffer, 1, FLOAT32, comm.rank() % 3 + 1, 0);
          }
        };
    SimulatedJob job = ClusterJob.spread(4, 1, outlivingPeers(receiveFromNext)).job;
    assertThat(job.stories()).containsExactly("SUCCESS", "TIMEOUT@1", "TIMEOUT@1", "TIMEOUT@1");
    assertThat(said(job, 3))
        .containsPattern(
            "in a cycle: rank 1 waits .* for rank 2, and rank 2 waits .* for rank 3, and rank 3 waits .* for rank 1");
  }
}
