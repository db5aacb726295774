package dev.muster.harness;

import com.google.gson.stream.JsonWriter;
import dev.muster.harness.probe.InjectedFault;
import dev.muster.harness.probe.TraceEvent;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes a run in the Trace Event Format: each rank is a process, with its threads beneath it. */
final class PerfettoTrace {
  private static final int VERSION = 1;

  private final JsonWriter json;
  private final long origin;
  private final Map<Integer, List<String>> threads = new TreeMap<>();

  private PerfettoTrace(JsonWriter json, long origin) {
    this.json = json;
    this.origin = origin;
  }

  static void write(Run run, Writer out) throws IOException {
    List<TraceEvent> traceEvents = run.traceEvents();
    JsonWriter json = new JsonWriter(out);
    PerfettoTrace trace =
        new PerfettoTrace(
            json, traceEvents.stream().mapToLong(TraceEvent::startNanos).min().orElse(0));
    json.beginObject().name("displayTimeUnit").value("ns");
    json.name("otherData").beginObject().name("musterTraceVersion").value(VERSION);
    json.name("seed").value(Long.toString(run.trial().seed())).endObject();
    json.name("traceEvents").beginArray();
    for (TraceEvent traceEvent : traceEvents) {
      trace.slice(traceEvent);
    }
    for (InjectedFault injected : run.injectedFaults()) {
      trace.mark(injected.fault().rank(), "fault " + injected.fault(), injected.nanos(), "");
    }
    for (Outcome outcome : run.outcomes()) {
      if (outcome.endedNanos() != 0) {
        trace.mark(outcome.rank(), outcome.label(), outcome.endedNanos(), outcome.message());
      }
      trace.nameLanes(outcome.rank());
    }
    json.endArray().endObject().flush();
  }

  private void slice(TraceEvent traceEvent) throws IOException {
    begin("X", traceEvent.point(), traceEvent.rank(), lane(traceEvent.rank(), traceEvent.thread()));
    json.name("ts").value(micros(traceEvent.startNanos() - origin));
    json.name("dur").value(micros(traceEvent.endNanos() - traceEvent.startNanos()));
    json.name("args").beginObject().name("nth").value(traceEvent.nth());
    json.name("result").value(traceEvent.result()).endObject().endObject();
  }

  private void mark(int rank, String name, long nanos, String detail) throws IOException {
    begin("i", name, rank, lane(rank, ""));
    json.name("s").value("p").name("ts").value(micros(nanos - origin));
    json.name("args").beginObject().name("detail").value(detail).endObject().endObject();
  }

  private void nameLanes(int rank) throws IOException {
    name("process_name", rank, lane(rank, ""), "rank " + rank);
    for (String thread : threadsOf(rank)) {
      name("thread_name", rank, lane(rank, thread), thread.isEmpty() ? "main" : thread);
    }
  }

  private void name(String what, int rank, int lane, String name) throws IOException {
    begin("M", what, rank, lane);
    json.name("args").beginObject().name("name").value(name).endObject().endObject();
  }

  // Viewers take process 0 for the kernel, and want no thread id in two processes.
  private void begin(String phase, String name, int rank, int lane) throws IOException {
    json.beginObject().name("ph").value(phase).name("name").value(name);
    json.name("pid").value(rank + 1L).name("tid").value((lane + 1L) * 1000 + rank);
  }

  private int lane(int rank, String thread) {
    List<String> known = threadsOf(rank);
    if (!known.contains(thread)) {
      known.add(thread);
    }
    return known.indexOf(thread);
  }

  private List<String> threadsOf(int rank) {
    return threads.computeIfAbsent(rank, _ -> new ArrayList<>(List.of("")));
  }

  private static double micros(long nanos) {
    return nanos / 1000.0;
  }
}
