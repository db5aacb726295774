package dev.muster.cuda.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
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
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class KernelFilesTest {
  private static final Path SOURCES = Path.of("src/main/cuda");
  private static final List<Integer> MAJORS = List.of(7, 8, 9, 10, 12);

  private final String ptx = new String(KernelCode.ptx(), StandardCharsets.US_ASCII);

  @Test
  void allThatShipsWasBuiltFromTodaysSource() throws Exception {
    List<String> sums = new ArrayList<>(List.of(sum(KernelCode.ptx(), "steps.ptx")));
    for (int major : MAJORS) {
      sums.add(sum(KernelCode.cubin(major).orElseThrow(), "steps-sm_" + major + "0.cubin"));
    }
    try (Stream<Path> files = Files.list(SOURCES)) {
      for (Path file : files.filter(each -> each.toString().matches(".*\\.cuh?")).toList()) {
        sums.add(sum(Files.readAllBytes(file), file.getFileName().toString()));
      }
    }

    assertThat(Files.readAllLines(SOURCES.resolve("SHA256SUMS")))
        .as("after a change to the kernel, run src/main/cuda/build-kernel")
        .containsExactlyInAnyOrderElementsOf(sums);
  }

  @Test
  void eachEntryTakesTheParameterThatJavaWrites() {
    assertThat(ptx)
        .contains(StepEncoding.SHORT_ENTRY + "_param_0[" + 8 * StepEncoding.SHORT_WORDS + "]")
        .contains(StepEncoding.LONG_ENTRY + "_param_0[" + 8 * StepEncoding.LONG_WORDS + "]");
  }

  @Test
  void theLargestListFillsTheParameter() {
    Move move = Move.copy(List.of(new Move.Local(4)), new Move.Local(8), 1);
    List<Move> moves = new ArrayList<>(Collections.nCopies(123, move));
    moves.add(Move.copy(Collections.nCopies(4, new Move.Local(4)), new Move.Local(12), 1));
    Loop loop =
        new Loop(
            List.of(Step.of(moves)),
            Loop.When.ALWAYS,
            1,
            1,
            1,
            DataType.UINT8,
            ReduceOp.SUM,
            new Loop.Signature(0, 0));
    List<List<Loop>> tracks = List.of(List.of(loop));

    assertThat(StepList.fits(tracks, 0)).isTrue();
    assertThat(StepList.fits(tracks, 1)).isFalse();
    assertThat(StepEncoding.encode(new StepList(tracks, List.of(), null, 0, 0, 1, false, false)))
        .hasSize(StepEncoding.LONG_WORDS)
        .endsWith(12);
  }

  private static String sum(byte[] bytes, String name) throws Exception {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes))
        + "  "
        + name;
  }
}
