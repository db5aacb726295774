package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;

/** Holds the simulator to what a real driver and NVML answered. It needs no GPU. */
class GpuAgreementTest {
  private static final Path RECORDING = Path.of("src/test/recordings/gpu.gz");

  @Test
  void theSimulatorAnswersAsTheDriverDid() throws Exception {
    assumeTrue(
        Files.exists(RECORDING),
        "no GPU has been recorded: on one, run muster conform --record conformance/" + RECORDING);
    Comparison comparison = Differential.against(Recording.read(RECORDING));
    assertThat(comparison.agreeing()).as(comparison.toString()).isEqualTo(comparison.sequences());
  }
}
