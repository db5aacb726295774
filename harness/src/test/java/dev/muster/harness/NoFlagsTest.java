package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.harness.jobs.WindowJob;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The harness needs no JVM flags. The build's own JVM has one, so this starts another. */
class NoFlagsTest {
  @Test
  void windowsAndSharedObjectsNeedNoNativeAccess(@TempDir Path temporary) throws Exception {
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--illegal-native-access=deny",
                "-Djava.io.tmpdir=" + temporary,
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName())
            .redirectErrorStream(true)
            .start();
    assertThat(new String(jvm.getInputStream().readAllBytes(), UTF_8))
        .doesNotContain("WARNING", "Exception", "Error");
    assertThat(jvm.waitFor()).isZero();
    assertThat(temporary).isEmptyDirectory();
  }

  public static void main(String[] arguments) {
    for (RankCode code :
        List.of(
            new WindowJob(100, WindowOptions.defaults()),
            (RankCode) NoFlagsTest::reduceInAWindow)) {
      assertThatRun(Scenario.of(code).cpuRanks().ranks(2).run()).succeeded().keptEveryPromise();
    }
  }

  @Test
  void theSegmentsOfAKilledProcessAreUnmapped() {
    List<MemorySegment> segments = new ArrayList<>();
    RankCode code =
        rank -> {
          segments.add(rank.join().node().createWindow(4).segment(0).orElseThrow());
          rank.point("mapped");
        };
    assertThatRun(Scenario.of(code).cpuRanks().ranks(1).run("0:@mapped=kill")).keptEveryPromise();
    assertThat(segments.getFirst().scope().isAlive()).isFalse();
  }

  /** The collective reaches the memory by its address, and the test through a segment. */
  private static void reduceInAWindow(Rank rank) {
    try (Communicator comm = rank.join()) {
      Window window = comm.node().createWindow(4);
      long own = window.address(comm.rank()).orElseThrow();
      rank.platform().memory().view(own, 4).set(JAVA_INT, 0, 21);
      MemorySegment segment = window.segment(comm.rank()).orElseThrow();
      comm.allReduce(own, own, 1, DataType.INT32, ReduceOp.SUM, comm.stream());
      assertThat(segment.get(JAVA_INT, 0)).isEqualTo(42);
      window.close();
      assertThatIllegalStateException().isThrownBy(() -> segment.get(JAVA_INT, 0));
    }
  }
}
