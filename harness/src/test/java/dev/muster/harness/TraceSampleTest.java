package dev.muster.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.InjectedFault;
import dev.muster.harness.probe.TraceEvent;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import java.io.IOException;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A trace of version 1. Whatever changes it needs a new version. */
class TraceSampleTest {
  private static final String SAMPLE =
      """
      {"displayTimeUnit": "ns", "otherData": {"musterTraceVersion": 1, "seed": "7"},
       "traceEvents": [
        {"ph": "X", "name": "socket", "pid": 1, "tid": 1000, "ts": 0.0, "dur": 1.5,
         "args": {"nth": 1, "result": "done"}},
        {"ph": "X", "name": "mmap", "pid": 1, "tid": 2000, "ts": 2.0, "dur": 1.0,
         "args": {"nth": 1, "result": "ENOMEM"}},
        {"ph": "i", "name": "fault 0:mmap:1=ENOMEM", "pid": 1, "tid": 1000, "s": "p", "ts": 2.0,
         "args": {"detail": ""}},
        {"ph": "i", "name": "FAILED", "pid": 1, "tid": 1000, "s": "p", "ts": 4.0,
         "args": {"detail": "no room"}},
        {"ph": "M", "name": "process_name", "pid": 1, "tid": 1000, "args": {"name": "rank 0"}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1000, "args": {"name": "main"}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2000, "args": {"name": "control"}}]}
      """;

  @Test
  void aRunIsWrittenAsTheSample() throws IOException {
    Fault fault = Fault.parse("0:mmap:1=ENOMEM");
    ProcessReport process =
        new ProcessReport(
            List.of(
                new Outcome(
                    0, Outcome.Ending.FAILED, Optional.empty(), "no room", 5000, Optional.empty())),
            List.of(),
            List.of(),
            List.of(new InjectedFault(fault, 3000, false, false)),
            List.of(
                new TraceEvent(0, "", "socket", 1, 0, 1000, 2500, TraceEvent.DONE),
                new TraceEvent(0, "control", "mmap", 1, 0, 3000, 4000, "ENOMEM")));
    StringWriter trace = new StringWriter();

    new Run(
            Trial.of(7, List.of(fault)),
            Layout.processes(1),
            Duration.ofSeconds(1),
            List.of(process),
            new Audit(List.of(), Set.of(), ""))
        .writeTrace(trace);

    assertThat(JsonParser.parseString(trace.toString())).isEqualTo(JsonParser.parseString(SAMPLE));
  }
}
