package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the simulator to what a real driver and NVML answered. It needs no GPU. */
class GpuAgreementTest {
  /** The first is of an earlier edition, which must go on opening. */
  @ParameterizedTest
  @CsvSource({"h100.gz, 11000", "h200.gz, 2000"})
  void theSimulatorAnswersAsTheDriverDid(String file, int sequences) throws Exception {
    Comparison comparison =
        Differential.against(Recording.read(Path.of("src/test/recordings", file)));
    assertThat(comparison.sequences()).isEqualTo(sequences);
    assertThat(comparison.agreeing()).as(comparison.toString()).isEqualTo(sequences);
  }
}
