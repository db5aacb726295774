package dev.muster.core.plan;

import static dev.muster.core.plan.Facts.gpu;
import static dev.muster.core.plan.Facts.numbers;
import static dev.muster.core.plan.Facts.ring;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.RingOrder;
import dev.muster.core.device.GpuLocation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RingsTest {
  private static final int GPUS = 6;

  /** The ranks are on buses 2, 0 and 1. */
  @ParameterizedTest
  @CsvSource({"0, 2, 1, 021", "0, 0, 1, 120", "-1, 2, 1, 120"})
  void nvmlIndicesCountOnlyIfTheyTellTheGpusApart(int first, int second, int third, String ring) {
    List<GpuFacts> gpus = List.of(gpu(2, first, true), gpu(0, second, true), gpu(1, third, true));
    assertThat(ring(RingOrder.FASTEST_LINKS, gpus, Collections.nCopies(3, List.of())))
        .isEqualTo(numbers(ring));
  }

  @Test
  void ranksWithoutAGpuComeLast() {
    assertThat(Facts.plan("a- a1 a- a0").ring().ranks()).containsExactly(3, 1, 0, 2);
  }

  @Test
  void noRingIsFasterThanTheFastest() {
    Random random = new Random(1);
    for (int trial = 0; trial < 20; trial++) {
      int[][] links = new int[GPUS][GPUS];
      int[] toSwitch = random.ints(GPUS, 0, 3).toArray();
      for (int a = 0; a < GPUS; a++) {
        for (int b = 0; b < a; b++) {
          links[a][b] = random.nextInt(4);
          links[b][a] = links[a][b];
        }
      }
      List<GpuFacts> gpus = new ArrayList<>();
      List<List<String>> nvLinks = new ArrayList<>();
      for (int a = 0; a < GPUS; a++) {
        List<String> ends = new ArrayList<>(Collections.nCopies(toSwitch[a], GpuLocation.SWITCH));
        for (int b = 0; b < GPUS; b++) {
          ends.addAll(Collections.nCopies(links[a][b], "bus" + b));
          links[a][b] += Math.min(toSwitch[a], toSwitch[b]);
        }
        gpus.add(gpu(a, a, true));
        nvLinks.add(ends);
      }
      assertThat(worth(links, ring(RingOrder.FASTEST_LINKS, gpus, nvLinks)))
          .isEqualTo(best(links, new ArrayList<>(List.of(0))));
    }
  }

  /** The slowest step counts first, and then the sum. */
  private static int worth(int[][] links, List<Integer> ring) {
    var steps =
        IntStream.range(0, GPUS)
            .map(at -> links[ring.get(at)][ring.get((at + 1) % GPUS)])
            .summaryStatistics();
    return 1000 * steps.getMin() + (int) steps.getSum();
  }

  private static int best(int[][] links, List<Integer> start) {
    int best = start.size() == GPUS ? worth(links, start) : 0;
    for (int next = 0; next < GPUS; next++) {
      if (!start.contains(next)) {
        start.add(next);
        best = Math.max(best, best(links, start));
        start.removeLast();
      }
    }
    return best;
  }
}
