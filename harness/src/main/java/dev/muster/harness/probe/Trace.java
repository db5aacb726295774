package dev.muster.harness.probe;

import java.util.ArrayList;
import java.util.List;

/** Keeps one process's passes through points. Thread-safe. */
final class Trace {
  private final List<TraceEvent> traceEvents = new ArrayList<>();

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
