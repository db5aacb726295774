package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.harness.Breach;
import dev.muster.harness.fault.FaultKind;
import dev.muster.standin.run.Libraries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
class ProgramSweepTest {
  private static final Path CARELESS = Path.of("careless.c");
  private static final Path EXAMPLE = Path.of("../examples/leak.c").toAbsolutePath();

  private static Program example(String name, Path source) {
    return Programs.built(
        name, List.of("cc", "-g", source.toString(), "-L" + Libraries.folder(), "-lcudart"));
  }

  @Test
  void aLeakOnAnErrorPathIsShownOnceWithItsLineAndRepeats() throws IOException {
    Program program = example("leak", EXAMPLE);
    ProgramSweepReport report = program.sweep().run();
    assertThat(report.leaks()).isEqualTo(report.failures()).isGreaterThan(1);
    assertThat(report.findings()).hasSize(1);
    ProgramSweepReport.Finding finding = report.findings().getFirst();
    assertThat(finding.breach().detail())
        .containsSubsequence(
            Programs.lineOf(EXAMPLE, "&weights"),
            "OUT_OF_MEMORY",
            Programs.lineOf(EXAMPLE, "&cache"));
    assertThat(finding.output()).isEqualTo("could not start\n");
    assertThatThrownBy(report::requireClean).hasMessageContaining(finding.replay());

    String fault = finding.replay().replaceAll(".*--fault (\\S+).*", "$1");
    assertThat(program.fault(fault).run().leaks())
        .extracting(Execution.Leak::bytes)
        .containsExactly(1L << 30);
    assertThat(program.sweep().ignoring(Breach.Kind.LEAK).run().isClean()).isTrue();
  }

  @Test
  void theMendedProgramIsCleanThoughItsReleasesAreMadeToFail(@TempDir Path folder)
      throws IOException {
    String mended =
        Files.readString(EXAMPLE).replaceFirst("/\\* To mend it, call (\\S+) here. \\*/", "$1;");
    ProgramSweepReport report =
        example("mended", Files.writeString(folder.resolve("mended.c"), mended))
            .sweep()
            .jobs(2)
            .run()
            .requireClean();
    assertThat(report.points()).isEqualTo(4);
    assertThat(report.runs()).isEqualTo(1 + 4 * 3);
    assertThat(report.notes()).isEmpty();
  }

  @Test
  void whatTheCleanRunLeavesTooIsNoFinding() {
    Program program = Programs.c("careless");
    assertThat(program.run().leaks()).hasSize(1);
    program.sweep().kinds(ProgramSweep.KINDS).run().requireClean();
  }

  @ParameterizedTest
  @CsvSource({
    "crash, CRASH, the store",
    "hang, HANG, the wait",
    "twice, VIOLATION, '  cudaStreamDestroy(stream);'"
  })
  void eachMistakeIsFoundWithItsLine(String way, Breach.Kind kind, String line) throws IOException {
    ProgramSweepReport report =
        Programs.c("careless", way)
            .timeout(Duration.ofSeconds(3))
            .sweep()
            .kinds(Set.of(FaultKind.ERROR))
            .run();
    assertThat(report.findings())
        .extracting(finding -> finding.breach().kind())
        .containsExactly(kind);
    assertThat(report.findings().getFirst().breach().detail())
        .contains(Programs.lineOf(CARELESS, line));
    assertThat(report.crashes()).isEqualTo(kind == Breach.Kind.CRASH ? 1 : 0);
    assertThat(report.hangs()).isEqualTo(kind == Breach.Kind.HANG ? 1 : 0);
  }

  @Test
  void aFaultForEveryRunMustStrike() {
    assertThat(example("leak", EXAMPLE).fault("0:cudaMalloc:9=kill").sweep().run().findings())
        .singleElement()
        .asString()
        .contains("never came");
  }

  @ParameterizedTest
  @CsvSource({"true, no call", "false, without any fault"})
  void aProgramWithNothingToSweepDoesNotPass(String program, String why) {
    assertThat(Program.of(program).sweep().run().findings())
        .singleElement()
        .asString()
        .contains(why);
  }
}
