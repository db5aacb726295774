package dev.muster.core.plan;

import static dev.muster.core.plan.Facts.numbers;
import static dev.muster.core.plan.Facts.plan;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlanTest {
  @Test
  void aRankLinksToItsNeighboursFirst() {
    Plan plan = plan("a4 a3 a2 a1 a0");
    assertThat(plan.linkOrder(1)).containsExactly(2, 1, 0, 4, 3);
    assertThat(plan.linkOrder(4)).containsExactly(0, 4, 3, 2, 1);
  }

  @ParameterizedTest
  @CsvSource({"a0 a1 a2 a3 a4, 0, 14", "a0 a1 a2 a3 a4, 2, 13", "a0 a1, 0, 1", "a0, 0, ''"})
  void neighboursAreNextToEachOtherRoundTheRing(String ranks, int rank, String neighbours) {
    Plan plan = plan(ranks);
    assertThat(IntStream.range(0, plan.size()).filter(other -> plan.areNeighbours(rank, other)))
        .containsExactlyElementsOf(numbers(neighbours));
  }

  @ParameterizedTest
  @CsvSource({"a0 a1, false, false", "a0 b1, true, true", "a0 B1, true, false"})
  void cuMemIsForProcessesThatAllWantIt(String ranks, boolean crosses, boolean cuMem) {
    assertThat(plan(ranks))
        .returns(crosses, Plan::crossesProcesses)
        .returns(cuMem, Plan::usesCuMem);
  }

  @ParameterizedTest
  @CsvSource({
    "a0 b-, DEVICE, rank 1 has no GPU",
    "a- b0, DEVICE, rank 0 has no GPU",
    "a0 b-, CUMEM_HOST, ''",
    "a- b-, DEVICE, ''",
    "a0 b1, DEVICE,",
    "a0 a1, CUMEM_HOST, ''",
    "A0 B1, CUMEM_HOST, ''",
    "a0 B1, CUMEM_HOST, cuMem host memory is off on rank 1",
    "A0 b1, CUMEM_HOST, cuMem host memory is off on rank 0",
    "a0 b1, CUMEM_HOST,",
    "a- b-, HOST,"
  })
  void bothEndsSeeTheSameObstacle(String ranks, Tier tier, String reason) {
    assertThat(plan(ranks).obstacle(tier, 0, 1))
        .isEqualTo(plan(ranks).obstacle(tier, 1, 0))
        .isEqualTo(Optional.ofNullable(reason));
  }

  /** Each context has two hardware queues here, and each GPU 132 multiprocessors. */
  @ParameterizedTest
  @CsvSource({
    "a0 a1, OWN_GPU, 32",
    "a0 b0, TIME_SLICED, 64",
    "a0 b0 c0 d0 e0 f0, TIME_SLICED, 44",
    "a0 a0, SHARED_CONTEXT, 44",
    "a0 a0 b0, SHARED_CONTEXT, 44",
    "a0 a0 a0, HOST_DRIVEN, 26",
    "a0 a-, OWN_GPU, 1"
  })
  void howARankLaunchesFollowsFromWhoSharesItsGpu(String ranks, LaunchPolicy policy, int blocks) {
    assertThat(plan(ranks).launchPolicy(0)).isEqualTo(policy);
    assertThat(plan(ranks).blocks()).isEqualTo(blocks);
  }

  @ParameterizedTest
  @CsvSource({"a0 a1 a1, 1", "a0 a1 a2 a1, -1", "a0 a1, -1", "a0 a-, -1"})
  void sharingIsNeedlessOnlyWhileAGpuIsIdle(String ranks, int sharer) {
    Plan plan = plan(ranks);
    assertThat(plan.needlessSharer(plan.size() - 1).orElse(-1)).isEqualTo(sharer);
  }
}
