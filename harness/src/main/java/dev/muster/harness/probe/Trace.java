package dev.muster.harness.probe;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Numbers one process's passes through points, and keeps them if asked to. Thread-safe. */
final class Trace {
  private final Map<Integer, Map<String, int[]>> counts = new HashMap<>();
  private final List<TraceEvent> traceEvents = new ArrayList<>();

  /** Counts a pass, which the rank's {@code own} code or else Muster makes. */
  synchronized Occurrence count(int rank, String point, boolean own) {
    int[] passes =
        counts.computeIfAbsent(rank, _ -> new HashMap<>()).computeIfAbsent(point, _ -> new int[2]);
    return new Occurrence(rank, point, ++passes[0], own ? ++passes[1] : 0);
  }

  /** Keeps a pass that has begun, and returns its place for {@link #end}. */
  synchronized int begin(Occurrence site, String thread, long nanos) {
    traceEvents.add(
        new TraceEvent(
            site.rank(),
            thread,
            site.point(),
            site.nth(),
            site.ownNth(),
            nanos,
            nanos,
            TraceEvent.UNFINISHED));
    return traceEvents.size() - 1;
  }

  synchronized void end(int place, long nanos, String result) {
    TraceEvent begun = traceEvents.get(place);
    traceEvents.set(
        place,
        new TraceEvent(
            begun.rank(),
            begun.thread(),
            begun.point(),
            begun.nth(),
            begun.ownNth(),
            begun.startNanos(),
            nanos,
            result));
  }

  synchronized List<TraceEvent> traceEvents() {
    return List.copyOf(traceEvents);
  }
}
