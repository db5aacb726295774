package dev.muster.core.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DiagnosisTest {
  private static Status status(
      String communicator, int rank, int jobRank, Status.State state, int awaited, String call) {
    return new Status(
        communicator, rank, jobRank, state, awaited, call, 0, 0, List.of("call of " + jobRank));
  }

  private static Status waits(int rank, int awaited, String call) {
    return status("world", rank, rank, Status.State.WAITING, awaited, call);
  }

  @Test
  void theEndOfAChainIsTheCulprit() {
    Diagnosis found =
        Diagnosis.of(
            List.of(
                waits(0, 1, "a"),
                waits(1, 3, "a"),
                status("world", 3, 3, Status.State.RUNNING, -1, "")),
            new BitSet());

    assertThat(found.culprit()).isEqualTo(3);
    assertThat(found.detail()).isEqualTo("rank 3 did not get that far");
    assertThat(found.history()).containsExactly("rank 0: call of 0", "rank 3: call of 3");
  }

  @Test
  void everyRankOfACycleTellsItAlike() {
    List<Status> cycle = List.of(waits(2, 0, "c"), waits(0, 1, "a"), waits(1, 2, "b"));
    for (int start = 0; start < cycle.size(); start++) {
      List<Status> chain = new ArrayList<>(cycle);
      Collections.rotate(chain, start);

      assertThat(Diagnosis.of(chain, new BitSet()))
          .returns(0, Diagnosis::culprit)
          .returns(
              "ranks wait for each other in a cycle: rank 0 waits in a for rank 1, and rank 1 waits in b for rank 2, and rank 2 waits in c for rank 0",
              Diagnosis::detail);
    }
  }

  @Test
  void aWaitIsFollowedIntoAnotherCommunicator() {
    Diagnosis found =
        Diagnosis.of(
            List.of(
                status("row", 0, 4, Status.State.WAITING, 1, "a"),
                status("row", 1, 5, Status.State.ELSEWHERE, -1, ""),
                status("column", 1, 5, Status.State.WAITING, 0, "b"),
                status("column", 0, 1, Status.State.SILENT, -1, "")),
            new BitSet());

    assertThat(found.culprit()).isEqualTo(1);
    assertThat(found.detail())
        .isEqualTo(
            "rank 1 (rank 5 of the job) is waiting in communicator column, where rank 1 of the job has stopped answering");
  }

  @Test
  void aMismatchGivesTheFirstFieldThatDiffersAndBothValues() {
    List<String> own = List.of("operation", "reduce", "count", "4", "root", "0");
    List<String> other = List.of("operation", "reduce", "count", "5", "root", "1");

    assertThat(Mismatches.ofFields("reducing", 3, own, 1, other).orElseThrow().detail())
        .isEqualTo("the count of the reduce is 5 on rank 1 but 4 on rank 3");
    assertThat(Mismatches.ofFields("reducing", 3, own, 1, own)).isEmpty();
  }

  /** Each rank is on one side, on the other, or dead; and each side knows of any of the deaths. */
  @Test
  void twoSidesNeverBothHaveAQuorumAndOneThatKnowsAllHas() {
    int ranks = 5;
    for (int left = 0; left < 1 << ranks; left++) {
      for (int right = 0; right < 1 << ranks; right++) {
        int dead = ~(left | right) & ((1 << ranks) - 1);
        if ((left & right) != 0 || left == 0 || right == 0) {
          continue;
        }
        assertThat(isMet(left, dead, ranks)).isNotEqualTo(isMet(right, dead, ranks));
        for (int known = dead; known > 0; known = (known - 1) & dead) {
          assertThat(isMet(left, known, ranks) && isMet(right, dead & ~known, ranks)).isFalse();
          assertThat(isMet(left, known, ranks) && isMet(right, dead, ranks)).isFalse();
        }
      }
    }
  }

  @Test
  void aRankThatOnlyPassesAWaitOnIsNoStraggler() {
    List<byte[]> reports =
        Stream.of(
                Map.of(1, Duration.ofSeconds(9)),
                Map.of(2, Duration.ofSeconds(8)),
                Map.<Integer, Duration>of())
            .map(Stragglers::report)
            .toList();

    assertThat(Stragglers.find(reports)).hasValue(2);
    assertThat(Stragglers.find(List.of(new byte[0], new byte[0]))).isEmpty();
  }

  private static boolean isMet(int came, int gone, int ranks) {
    return Quorum.isMet(
        BitSet.valueOf(new long[] {came}), BitSet.valueOf(new long[] {gone}), ranks);
  }
}
