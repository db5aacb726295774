package dev.muster.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Holds Muster to what sequences.c printed with NVIDIA's library, on an H200. ci/nccl-check
 * records.
 */
class DifferentialTest {
  @ParameterizedTest
  @CsvSource({"1, false", "2, false", "4, true"})
  void aSequenceGivesWhatItGaveOnNccl(String ranks, String acrossTheNetwork) {
    String seen =
        new Program(Program.compiled("sequences"), ranks, ranks, "80")
            .with("MUSTER_FORCE_NETWORK", acrossTheNetwork)
            .run()
            .success();

    assertThat(Path.of("src/test/resources/recordings/nccl-2.32.3-" + ranks + "-ranks.txt"))
        .hasContent(seen);
  }
}
