package dev.muster.core.plan;

import dev.muster.Ring;
import dev.muster.RingOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Chooses the ring. */
final class Rings {
  /** Bounds the search for the fastest ring. The first ring that it finds is the greedy one. */
  private static final int SEARCH_STEPS = 200_000;

  private static final int SAME_GPU = 1000;

  private final int[][] speed;
  private final int[] fastestOut;
  private final int[] path;
  private final BitSet used = new BitSet();
  private int[] best;
  private int bestSlowest = -1;
  private int bestTotal = -1;
  private int steps;

  private Rings(int[][] speed) {
    this.speed = speed;
    this.fastestOut = new int[speed.length];
    for (int from = 0; from < speed.length; from++) {
      for (int to = 0; to < speed.length; to++) {
        fastestOut[from] = Math.max(fastestOut[from], from == to ? 0 : speed[from][to]);
      }
    }
    this.path = new int[speed.length];
    this.best = IntStream.range(0, path.length).toArray();
  }

  static Ring choose(List<RankFacts> facts, List<GpuWiring> wiring) {
    List<Integer> ranks = byIndex(facts).stream().map(RankFacts::localRank).toList();
    if (facts.getFirst().ringOrder() == RingOrder.NVML_INDEX
        || wiring.stream().allMatch(each -> each.toGpus().isEmpty() && each.toSwitches() == 0)) {
      return new Ring(ranks);
    }
    Rings search =
        new Rings(
            ranks.stream()
                .map(
                    from ->
                        ranks.stream().mapToInt(to -> nvLinks(facts, wiring, from, to)).toArray())
                .toArray(int[][]::new));
    search.used.set(0);
    search.extend(1, Integer.MAX_VALUE, 0);
    return new Ring(Arrays.stream(search.best).mapToObj(ranks::get).toList());
  }

  /** GPU ranks by NVML index, or by PCI address where the indices cannot be compared; then CPUs. */
  private static List<RankFacts> byIndex(List<RankFacts> facts) {
    List<GpuFacts> gpus = facts.stream().flatMap(rank -> rank.gpu().stream()).toList();
    // Each container numbers its GPUs from 0.
    boolean comparable =
        gpus.stream()
            .allMatch(
                a ->
                    a.nvmlIndex() >= 0
                        && gpus.stream()
                            .allMatch(
                                b ->
                                    (a.nvmlIndex() == b.nvmlIndex())
                                        == a.busId().equals(b.busId())));
    return facts.stream()
        .sorted(
            Comparator.comparing((RankFacts rank) -> rank.gpu().isEmpty())
                .thenComparing(
                    rank -> rank.gpu().filter(_ -> comparable).map(GpuFacts::nvmlIndex).orElse(0))
                .thenComparing(rank -> rank.gpu().map(GpuFacts::busId).orElse(""))
                .thenComparingInt(RankFacts::rank))
        .toList();
  }

  /** The NVLinks between two ranks. */
  static int nvLinks(List<RankFacts> facts, List<GpuWiring> wiring, int a, int b) {
    RankFacts from = facts.get(a);
    RankFacts to = facts.get(b);
    if (from.sharesGpu(to)) {
      return SAME_GPU;
    } else if (from.gpu().isEmpty() || to.gpu().isEmpty()) {
      return 0;
    }
    return Collections.frequency(wiring.get(a).toGpus(), to.gpu().get().busId())
        + Math.min(wiring.get(a).toSwitches(), wiring.get(b).toSwitches());
  }

  /** Looks for the ring whose slowest step is fastest, and among those for the most links. */
  private void extend(int length, int slowest, int total) {
    int last = path[length - 1];
    if (length == path.length) {
      keepIfBest(Math.min(slowest, speed[last][0]), total + speed[last][0]);
      return;
    }
    List<Integer> fastestFirst =
        IntStream.range(0, path.length)
            .filter(place -> !used.get(place))
            .boxed()
            .sorted(Comparator.comparingInt(place -> -speed[last][place]))
            .toList();
    int mostToCome = 0;
    for (int place : fastestFirst) {
      mostToCome += fastestOut[place];
    }
    for (int next : fastestFirst) {
      int step = speed[last][next];
      if (!isBetter(Math.min(slowest, step), total + step + mostToCome)
          || steps++ > SEARCH_STEPS / path.length + path.length) {
        return;
      }
      path[length] = next;
      used.set(next);
      extend(length + 1, Math.min(slowest, step), total + step);
      used.clear(next);
    }
  }

  private boolean isBetter(int slowest, int total) {
    return slowest > bestSlowest || (slowest == bestSlowest && total > bestTotal);
  }

  private void keepIfBest(int slowest, int total) {
    if (isBetter(slowest, total)) {
      best = path.clone();
      bestSlowest = slowest;
      bestTotal = total;
    }
  }
}
