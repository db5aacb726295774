package dev.muster.cuda.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class PtxTest {
  private final String ptx = new String(StepEncoding.ptx(), StandardCharsets.US_ASCII);

  @Test
  void wasBuiltFromTodaysSource() throws Exception {
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    digest.update(Files.readAllBytes(Path.of("src/main/cuda/steps.cu")));
    digest.update(Files.readAllBytes(Path.of("src/main/cuda/instructions.cuh")));
    digest.update(Files.readAllBytes(Path.of("src/main/cuda/moves.cuh")));
    String hash = HexFormat.of().formatHex(digest.digest());
    assertThat(ptx.lines().findFirst().orElseThrow())
        .as("after a change to the kernel, run src/main/cuda/build-ptx")
        .endsWith(hash);
  }

  @Test
  void eachEntryTakesTheParameterThatJavaWrites() {
    assertThat(ptx)
        .contains(StepEncoding.SHORT_ENTRY + "_param_0[" + 8 * StepEncoding.SHORT_WORDS + "]")
        .contains(StepEncoding.LONG_ENTRY + "_param_0[" + 8 * StepEncoding.LONG_WORDS + "]");
  }

  @Test
  void theLargestListFits() {
    List<Step> steps =
        new ArrayList<>(Collections.nCopies(StepList.MAX_STEPS - 1, new Step.Copy(0, 0, 4)));
    steps.add(
        new Step.Signal(Collections.nCopies(StepList.MAX_ADDRESSES - 2 * steps.size(), 8L), 1));
    long[] words = new long[StepEncoding.LONG_WORDS];
    int length = StepEncoding.encode(new StepList(steps, 1, 0, 0, 0), 1, words);
    assertThat(words[length - 1]).isEqualTo(8);
  }
}
