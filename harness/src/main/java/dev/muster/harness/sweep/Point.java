package dev.muster.harness.sweep;

import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Passage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A place where a fault can strike: the {@code nth} pass of a rank through a point. */
record Point(int rank, String name, int nth) {
  /**
   * The places that these passes offer. While a thread only polls, finding nothing, each of its
   * calls counts once: the later ones meet the same state.
   */
  static List<Point> among(List<Passage> passages) {
    record Poller(int rank, String thread) {}
    Map<Poller, Set<String>> polling = new HashMap<>();
    List<Point> points = new ArrayList<>();
    for (Passage passage : passages) {
      Set<String> idle =
          polling.computeIfAbsent(
              new Poller(passage.rank(), passage.thread()), _ -> new HashSet<>());
      boolean busy = !passage.result().equals(Passage.IDLE);
      if (busy) {
        idle.clear();
      }
      if (busy || idle.add(passage.point())) {
        points.add(new Point(passage.rank(), passage.point(), passage.nth()));
      }
    }
    return points;
  }

  Fault with(Effect effect) {
    return Fault.at(rank, name, nth, effect);
  }
}
