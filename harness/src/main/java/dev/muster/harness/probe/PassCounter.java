package dev.muster.harness.probe;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Numbers one rank's passes through points. Thread-safe. */
final class PassCounter {
  private final int rank;
  private final Map<String, Integer> ofNamedPoints = new HashMap<>();

  /** For each {@link CallName#index}, all passes and then those of the rank's own code. */
  private int[] ofCalls = {};

  PassCounter(int rank) {
    this.rank = rank;
  }

  int rank() {
    return rank;
  }

  synchronized Occurrence count(String point) {
    return new Occurrence(rank, point, ofNamedPoints.merge(point, 1, Integer::sum), 0);
  }

  /** Counts a call, which the rank's {@code own} code or else Muster makes. */
  synchronized Occurrence count(CallName call, boolean own) {
    int at = 2 * call.index();
    if (at >= ofCalls.length) {
      ofCalls = Arrays.copyOf(ofCalls, 2 * CallName.count());
    }
    return new Occurrence(rank, call.name(), ++ofCalls[at], own ? ++ofCalls[at + 1] : 0);
  }
}
