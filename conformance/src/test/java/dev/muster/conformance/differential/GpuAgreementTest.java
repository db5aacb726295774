package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Holds the simulator to what a real driver and NVML answered. It needs no GPU. */
class GpuAgreementTest {
  private static final Path RECORDING = Path.of("src/test/recordings/gpu.gz");

  @Test
  void theSimulatorAnswersAsTheDriverDid() throws Exception {
    Comparison comparison = Differential.against(Recording.read(RECORDING));
    assertThat(comparison.sequences()).isGreaterThanOrEqualTo(10_000);
    assertThat(comparison.agreeing()).as(comparison.toString()).isEqualTo(comparison.sequences());
  }
}
