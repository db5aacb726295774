package dev.muster.harness.sweep;

import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.probe.TraceEvent;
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
  static List<Point> among(List<TraceEvent> traceEvents, boolean ownOnly) {
    Map<String, Lane> lanes = new LinkedHashMap<>();
    List<Point> points = new ArrayList<>();
    for (TraceEvent traceEvent : traceEvents) {
      boolean own = ownOnly && NativeCalls.names().contains(traceEvent.point());
      if (own && traceEvent.ownNth() == 0) {
        continue;
      }
      Lane lane =
          lanes.computeIfAbsent(
              traceEvent.rank() + " " + traceEvent.thread(),
              _ -> new Lane(new HashSet<>(), new ArrayList<>()));
      Point point =
          new Point(
              traceEvent.rank(),
              traceEvent.point(),
              own ? traceEvent.ownNth() : traceEvent.nth(),
              own);
      lane.preparing().add(point);
      if (point.isPrivate()) {
        continue;
      }
      boolean busy = !traceEvent.result().equals(TraceEvent.IDLE);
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
