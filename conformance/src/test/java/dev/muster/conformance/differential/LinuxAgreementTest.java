package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Theme;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** {@code -Dmuster.sequences=10000} makes it a long run. */
@EnabledOnOs(OS.LINUX)
class LinuxAgreementTest {
  private static final long SEED = 1;
  private static final int SEQUENCES = Integer.getInteger("muster.sequences", 400);

  @Test
  void theSimulatorAnswersAsLinuxDoes() throws Exception {
    assertThat(
            IntStream.range(0, SEQUENCES)
                .mapToObj(number -> Sequence.generate(Theme.LINUX, SEED, number).theme()))
        .containsAll(Theme.LINUX);
    Comparison comparison = Differential.againstLinux(SEED, SEQUENCES);
    assertThat(comparison.agreeing()).as(comparison.toString()).isEqualTo(SEQUENCES);
  }
}
