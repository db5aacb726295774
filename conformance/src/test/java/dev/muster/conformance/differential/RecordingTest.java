package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Theme;
import dev.muster.sim.machine.Machine;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The file's format, with answers that the simulator gave. */
class RecordingTest {
  private static final int SEQUENCES = 12;

  private final Machine machine = Machine.preset("rtx4090-2");
  private Path file;

  @BeforeEach
  void write(@TempDir Path folder) throws IOException {
    SimulatedSequenceRunner table = new SimulatedSequenceRunner(machine);
    List<List<String>> answers =
        IntStream.range(0, SEQUENCES)
            .mapToObj(number -> table.play(Sequence.generate(Theme.GPU, 7, number)))
            .toList();
    file = folder.resolve("answers.gz");
    new Recording(machine, "Linux on amd64", 7, answers).write(file);
  }

  @Test
  void readsBackWithItsMachine() throws IOException {
    Recording recording = Recording.read(file);
    assertThat(recording.machine()).isEqualTo(machine);
    assertThat(recording.system()).isEqualTo("Linux on amd64");
    assertThat(Differential.against(recording).agreeing()).isEqualTo(SEQUENCES);
  }

  @Test
  void readsAfterAnEditorHasSavedIt() throws IOException {
    edit(text -> "\uFEFF" + text.replace("\n", "\r\n") + "\r\n");
    assertThat(Differential.against(Recording.read(file)).agreeing()).isEqualTo(SEQUENCES);
  }

  @Test
  void oneChangedAnswerIsOneDifference() throws IOException {
    edit(text -> text.replaceFirst("\tok\n", "\tUNKNOWN\n"));
    Comparison comparison = Differential.against(Recording.read(file));
    assertThat(comparison.agreeing()).isEqualTo(SEQUENCES - 1);
    assertThat(comparison.toString()).contains("release all: simulated 'ok', real 'UNKNOWN'");
  }

  @ParameterizedTest
  @CsvSource({
    "(?s).*, '', is not a recording",
    "recording [0-9]+, recording 99, another version",
    "'\\{\"system', '[', damaged second line",
    "'\"system\"', '\"other\"', damaged second line",
    "'\"seed\":7', '\"seed\":8', does not answer the moves",
    "'\\tok\\n$', '', does not answer the moves"
  })
  void aBadFileIsRefusedWithTheRemedy(String pattern, String replacement, String words)
      throws IOException {
    edit(text -> text.replaceFirst(pattern, replacement));
    assertThatThrownBy(() -> Recording.read(file))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll(file.toString(), words, "--record");
  }

  @Test
  void aFileThatWasCutShortIsRefused() throws IOException {
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 300));
    assertThatThrownBy(() -> Recording.read(file)).hasMessageContaining("cut short");
  }

  @Test
  void aMachineWithoutGpusHasNothingToRecord() {
    assertThatThrownBy(
            () -> Differential.record(Machine.preset("no-gpu"), 1, 1, Duration.ZERO, _ -> {}))
        .hasMessageContaining("no GPU");
  }

  private void edit(UnaryOperator<String> change) throws IOException {
    String text;
    try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
      text = new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
    Files.writeString(file, change.apply(text));
  }
}
