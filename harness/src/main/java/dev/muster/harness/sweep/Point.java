package dev.muster.harness.sweep;

import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.probe.Passage;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A place where a fault can strike: the {@code nth} pass of a rank through a point, or through its
 * {@code own} calls of that name.
 */
record Point(int rank, String name, int nth, boolean own) {
  private static final Set<String> PRIVATE_CALLS =
      Set.of("cuCtxGetCurrent", "cuCtxSetCurrent", "dlsym");

  /** One thread's passes: what it has polled in vain, and the private calls that it made since. */
  private record Lane(Set<String> polled, List<Point> preparing) {}

  /**
   * The places that these passes offer. While a thread only polls, finding nothing, each of its
   * calls counts once, with those that prepare it: the later ones meet the same state.
   */
  static List<Point> among(List<Passage> passages, boolean ownOnly) {
    Map<String, Lane> lanes = new LinkedHashMap<>();
    List<Point> points = new ArrayList<>();
    for (Passage passage : passages) {
      boolean own = ownOnly && NativeCalls.names().contains(passage.point());
      if (own && passage.ownNth() == 0) {
        continue;
      }
      Lane lane =
          lanes.computeIfAbsent(
              passage.rank() + " " + passage.thread(),
              _ -> new Lane(new HashSet<>(), new ArrayList<>()));
      Point point =
          new Point(passage.rank(), passage.point(), own ? passage.ownNth() : passage.nth(), own);
      lane.preparing().add(point);
      if (point.isPrivate()) {
        continue;
      }
      boolean busy = !passage.result().equals(Passage.IDLE);
      if (busy) {
        lane.polled().clear();
      }
      if (busy || lane.polled().add(point.name())) {
        points.addAll(lane.preparing());
      }
      lane.preparing().clear();
    }
    lanes.values().forEach(lane -> points.addAll(lane.preparing()));
    return points;
  }

  /** Whether no other thread can tell that the call was made. */
  boolean isPrivate() {
    return PRIVATE_CALLS.contains(name);
  }

  Fault with(Effect effect) {
    return new Fault(rank, name, nth, false, effect, own);
  }
}
