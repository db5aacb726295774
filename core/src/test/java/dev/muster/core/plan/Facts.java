package dev.muster.core.plan;

import dev.muster.RingOrder;
import dev.muster.core.device.PciPlace;
import dev.muster.core.settings.P2pLevel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;

/** Ranks, written as a letter for the process and a digit for the GPU, or a dash for none. */
final class Facts {
  static final int QUEUES = 2;
  static final int VISIBLE = 3;

  private Facts() {}

  /** Such as {@code a0 a1 b-}. A capital letter has cuMem switched off. */
  static Plan plan(String ranks) {
    List<RankFacts> facts = new ArrayList<>();
    for (String word : ranks.split(" ", -1)) {
      char process = word.charAt(0);
      int device = word.charAt(1) - '0';
      Optional<GpuFacts> gpu =
          device < 0
              ? Optional.empty()
              : Optional.of(gpu(device, device, Character.isLowerCase(process)));
      facts.add(rank(facts.size(), process, RingOrder.NVML_INDEX, gpu));
    }
    return Plan.of(facts, Collections.nCopies(facts.size(), GpuWiring.UNKNOWN));
  }

  /** The ring of a rank for each of these GPUs. */
  static List<Integer> ring(RingOrder order, List<GpuFacts> gpus, List<List<String>> nvLinks) {
    return Plan.of(
            IntStream.range(0, gpus.size())
                .mapToObj(rank -> rank(rank, rank, order, Optional.of(gpus.get(rank))))
                .toList(),
            nvLinks.stream().map(ends -> GpuWiring.of(ends, PciPlace.UNKNOWN)).toList())
        .ring()
        .ranks();
  }

  static GpuFacts gpu(int bus, int nvmlIndex, boolean cuMem) {
    return new GpuFacts(
        new UUID(0, bus), "bus" + bus, nvmlIndex, VISIBLE, cuMem, cuMem, 132, QUEUES, true);
  }

  static List<Integer> numbers(String text) {
    return text.chars().filter(Character::isDigit).mapToObj(digit -> digit - '0').toList();
  }

  private static RankFacts rank(int rank, long process, RingOrder order, Optional<GpuFacts> gpu) {
    return new RankFacts(
        rank, rank, process, 4096, order, Integer.MAX_VALUE, true, P2pLevel.SYS, gpu);
  }
}
