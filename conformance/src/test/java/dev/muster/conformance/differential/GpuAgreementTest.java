package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the simulator to what a real driver and NVML answered. It needs no GPU. */
class GpuAgreementTest {
  /** Recordings of every edition must go on opening. */
  @ParameterizedTest
  @CsvSource({
    "h100.gz, 11000",
    "h200.gz, 2000",
    "h100-edition-5a.gz, 5000",
    "h100-edition-5b.gz, 5000"
  })
  void theSimulatorAnswersAsTheDriverDid(String file, int sequences) throws Exception {
    Comparison comparison =
        Differential.against(Recording.read(Path.of("src/test/recordings", file)));
    assertThat(comparison.sequences()).isEqualTo(sequences);
    assertThat(comparison.agreeing()).as(comparison.toString()).isEqualTo(sequences);
  }

  /** In one sequence the real process crashed. The recording does not say in which call. */
  @Test
  void theSimulatorAnswersAsTheDriverDidWhereThatLived() throws Exception {
    Comparison comparison =
        Differential.against(Recording.read(Path.of("src/test/recordings/h200-edition-3.gz")));
    assertThat(comparison.agreeing()).as(comparison.toString()).isEqualTo(19_999);
    assertThat(comparison.differences())
        .singleElement()
        .returns(13_129, Comparison.Difference::example)
        .returns("dead", Comparison.Difference::real);
  }
}
