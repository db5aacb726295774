package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.sim.KernelStandIn;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A program that nvcc built, on the stand-in runtime. */
@EnabledOnOs(OS.LINUX)
class RuntimeTest {
  private static final KernelStandIn SCALE =
      launch -> {
        float factor = Float.intBitsToFloat((int) launch.argument(2));
        for (long i = 0; i < (int) launch.argument(1); i++) {
          long address = launch.argument(0) + i * Float.BYTES;
          launch.setFloat(address, factor * launch.getFloat(address));
        }
      };

  private static Program runtime(String cudart, String use) {
    String source = Programs.SOURCES.resolve("runtime.cu").toString();
    return Programs.built(
        "runtime-" + cudart, List.of("nvcc", "--no-compress", "-cudart", cudart, source), use);
  }

  @Test
  void aKernelRunsItsStandIn() {
    Execution run = runtime("shared", "launch").kernel("scale", SCALE).run().requireOk();
    assertThat(run.output()).isEqualTo("2.5 5 7.5\n");
    assertThat(run.skippedKernels()).isEmpty();
    assertThat(run.leaks()).isEmpty();
  }

  @Test
  void soDoesOneThatIsCompressed() {
    String source = Programs.SOURCES.resolve("runtime.cu").toString();
    Execution run =
        Programs.built("runtime-compressed", List.of("nvcc", "-cudart", "shared", source), "launch")
            .kernel("scale", SCALE)
            .run()
            .requireOk();
    assertThat(run.output()).isEqualTo("2.5 5 7.5\n");
    assertThat(run.notes()).singleElement().asString().contains("--no-compress");
  }

  @Test
  void aKernelWithoutOneIsSkippedAndListed() {
    Execution run = runtime("shared", "launch").run().requireOk();
    assertThat(run.output()).isEqualTo("1 2 3\n");
    assertThat(run.skippedKernels()).containsExactly("_Z5scalePfif");
  }

  @Test
  void aStandInThatOverrunsIsAViolation() {
    Execution run =
        runtime("shared", "launch")
            .kernel("scale", launch -> launch.getInt(launch.argument(0) + 12))
            .run();
    assertThat(run.breaches())
        .singleElement()
        .asString()
        .contains("violation", "is past the 12 bytes");
  }

  /** The file is what the same program printed on an H200, with CUDA 13.0 and driver 580. */
  @Test
  void theRuntimeAnswersAsNvidiasDid() {
    assertThat(Programs.SOURCES.resolve("runtime-h200.txt"))
        .hasContent(runtime("shared", "answers").run().requireOk().output());
  }

  @Test
  void aStaticRuntimeIsToldToRelink() {
    Execution run = runtime("static", "launch").run();
    assertThat(run.ok()).isFalse();
    assertThat(run.notes()).singleElement().asString().contains("runtime-static", "-cudart shared");
  }
}
