package dev.muster.cli.exec;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.differential.Comparison;
import dev.muster.conformance.differential.Differential;
import dev.muster.conformance.differential.Recording;
import dev.muster.harness.worker.WorkerJvm;
import dev.muster.sim.KernelStandIn;
import dev.muster.standin.Execution;
import dev.muster.standin.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/**
 * Plays a real driver's recorded sequences through backend-cuda and the stand-in libraries. {@code
 * ci/standin-test} plays far more of them.
 */
@EnabledOnOs(OS.LINUX)
class RecordingsTest {
  private static final String FILE =
      "../conformance/src/test/recordings/"
          + System.getProperty("muster.recording", "h200-edition-3.gz");
  private static final int STRIDE = Integer.getInteger("muster.stride", 400);

  /** The program that runs on the stand-in. */
  static final class Replay {
    public static void main(String[] args) throws Exception {
      Comparison comparison =
          Differential.replay(Recording.read(Path.of(args[0])), Integer.parseInt(args[1]));
      comparison.differences().forEach(difference -> System.out.println(difference.summary()));
      System.out.println("agreeing: " + comparison.agreeing());
    }
  }

  @Test
  void theStandInAnswersAsTheDriverDid() throws IOException {
    Recording recording = Recording.read(Path.of(FILE));
    List<String> command =
        new ArrayList<>(WorkerJvm.command(Replay.class, List.of("-XX:TieredStopAtLevel=1")));
    command.addAll(List.of(FILE, Integer.toString(STRIDE)));
    Program program = Program.of(command).machine(recording.machine());
    for (Map.Entry<String, KernelStandIn> kernel : Differential.kernels().entrySet()) {
      program = program.kernel(kernel.getKey(), kernel.getValue());
    }
    // Some sequences do what is undefined, so the run has breaches.
    Execution run = program.run();
    assertThat(run.output())
        .as(run.notes().toString())
        .endsWith("agreeing: " + Math.ceilDiv(recording.sequences(), STRIDE) + "\n");
    assertThat(run.unsupported()).isEmpty();
  }
}
