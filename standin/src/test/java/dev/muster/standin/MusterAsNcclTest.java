package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.bytedeco.cuda.global.cudart.cudaFree;
import static org.bytedeco.cuda.global.cudart.cudaMalloc;
import static org.bytedeco.cuda.global.cudart.cudaMemcpy;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDefault;
import static org.bytedeco.cuda.global.cudart.cudaSetDevice;

import dev.muster.nccl.Installation;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.cuda.nccl.ncclUniqueId;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** NCCL programs get Muster's library, and real sums from simulated GPUs. */
@EnabledOnOs(OS.LINUX)
class MusterAsNcclTest {
  private static final Path SOURCES = Path.of("../nccl/src/test").toAbsolutePath();

  /** JavaCPP's preset, with four GPUs on one thread. */
  static final class WithJavaCpp {
    private static final int RANKS = 4;

    public static void main(String[] args) {
      var id = new ncclUniqueId();
      var comms = new ncclComm[RANKS];
      var values = new Pointer[RANKS];
      int errors = nccl.ncclGetUniqueId(id) | nccl.ncclGroupStart();
      for (int rank = 0; rank < RANKS; rank++) {
        comms[rank] = new ncclComm();
        values[rank] = new Pointer();
        errors |=
            cudaSetDevice(rank)
                | cudaMalloc(values[rank], 4)
                | cudaMemcpy(values[rank], new IntPointer(1L).put(rank + 1), 4, cudaMemcpyDefault)
                | nccl.ncclCommInitRank(comms[rank], RANKS, id, rank);
      }
      errors |= nccl.ncclGroupEnd() | nccl.ncclGroupStart();
      for (int rank = 0; rank < RANKS; rank++) {
        errors |=
            nccl.ncclAllReduce(
                values[rank], values[rank], 1, nccl.ncclInt32, nccl.ncclSum, comms[rank], null);
      }
      errors |= nccl.ncclGroupEnd();
      var sum = new IntPointer(1L);
      for (int rank = 0; rank < RANKS; rank++) {
        errors |=
            cudaSetDevice(rank)
                | cudaMemcpy(sum, values[rank], 4, cudaMemcpyDefault)
                | nccl.ncclCommDestroy(comms[rank])
                | cudaFree(values[rank]);
        System.out.print(sum.get() + " ");
      }
      System.out.println("errors " + errors);
    }
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void javaCppsPreset() {
    Execution run =
        ClientsTest.java(WithJavaCpp.class).timeout(Duration.ofMinutes(2)).run().requireOk();

    assertThat(run.output()).endsWith("10 10 10 10 errors 0\n");
  }

  /** The cases, and what they assert, are in ranks.c. */
  @ParameterizedTest
  @ValueSource(strings = {"one_thread", "slow_peer", "no_host_wait", "tangled_group", "windows"})
  void aProgramInC(String name) {
    Execution run = built("ranks", name).run().requireOk();

    assertThat(run.races()).isEmpty();
    assertThat(run.unsupported()).isEmpty();
  }

  @Test
  void aSequenceOfCallsGivesWhatItGaveOnNccl(@TempDir Path folder) {
    // The transcript is longer than the output that an execution keeps.
    var _ = built("sequences");
    Path transcript = folder.resolve("transcript.txt");
    Execution run =
        Program.of(
                "sh",
                "-c",
                "exec \"$0\" 2 2 80 >\"$1\"",
                Programs.BUILT.resolve("sequences").toString(),
                transcript.toString())
            .topology("dgx-h100")
            .timeout(Duration.ofMinutes(2))
            .environment("MUSTER_JAVA_OPTS", "-XX:TieredStopAtLevel=1")
            .run()
            .requireOk();

    assertThat(transcript)
        .hasSameTextualContentAs(SOURCES.resolve("resources/recordings/nccl-2.32.3-2-ranks.txt"));
    assertThat(run.races()).isEmpty();
  }

  private static Program built(String name, String... arguments) {
    List<String> command =
        List.of(
            "cc",
            "-std=gnu11",
            "-D_GNU_SOURCE",
            "-O1",
            SOURCES.resolve("c/" + name + ".c").toString(),
            Installation.library().toString(),
            "-ldl",
            "-lm",
            "-pthread");
    return Programs.built(name, command, arguments)
        .environment("MUSTER_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
  }
}
