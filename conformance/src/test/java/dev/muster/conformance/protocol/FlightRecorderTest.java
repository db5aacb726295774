package dev.muster.conformance.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.harness.jobs.StandardJob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlightRecorderTest {
  private static final String NAME = "recorded";

  @Test
  void bringUpOperationsAndFailuresAreEvents(@TempDir Path directory) throws IOException {
    Path file = directory.resolve("job.jfr");
    try (Recording recording = new Recording()) {
      recording.start();
      new SimulatedJob("dgx-a100", 1)
          .ranks(
              List.of(0),
              1,
              SimulatedJob.OPTIONS.name(NAME),
              Map.of(),
              (comm, _) -> {
                StandardJob.allReduce(comm, comm.allocate(64), 0);
                comm.abort("enough");
              })
          .succeed();
      recording.dump(file);
    }
    Map<String, List<RecordedEvent>> events =
        RecordingFile.readAllEvents(file).stream()
            .filter(
                event ->
                    event.hasField("communicator") && NAME.equals(event.getString("communicator")))
            .collect(Collectors.groupingBy(event -> event.getEventType().getName()));

    assertThat(events.get("dev.muster.BringUp"))
        .isNotEmpty()
        .allMatch(event -> event.getInt("ranks") == 1 && !event.getString("phase").isEmpty());
    assertThat(events.get("dev.muster.Operation"))
        .extracting(
            event ->
                event.getLong("number")
                    + " "
                    + event.getString("kind")
                    + " "
                    + event.getLong("bytes"))
        .contains("1 join 0", "3 all-reduce 64");
    assertThat(events.get("dev.muster.Failure"))
        .singleElement()
        .satisfies(
            event -> assertThat(event.getString("message")).contains("INVALID_USAGE", "enough"));
  }
}
