package com.example.server;

import static com.example.server.Server.COLUMNS;
import static com.example.server.Server.ROWS;
import static dev.muster.harness.fault.FaultKind.ERROR;
import static dev.muster.harness.fault.FaultKind.KILL;
import static dev.muster.harness.junit.Faults.EVERY_CALL;
import static dev.muster.harness.junit.Faults.OWN_CALLS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.harness.Rank;
import dev.muster.harness.Scenario;
import dev.muster.harness.junit.Simulated;
import dev.muster.sim.KernelStandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.condition.EnabledIf;

/** The tests that you would write. Give them another {@link Bug} to see them fail. */
class ServerTest {
  @Simulated(topology = "dgx-h100", ranks = 4, faults = OWN_CALLS, with = "withKernel")
  void cleansUpAfterAnyFailureOfItsOwnCalls(Rank rank) throws IOException {
    serveAndCheck(rank);
  }

  // Without kinds it tries every kind of fault, which takes longer.
  @Simulated(
      topology = "nvidia-smi-topo.txt",
      faults = EVERY_CALL,
      kinds = {ERROR, KILL},
      with = "withKernel")
  void cleansUpAfterAnyFailureInMusterToo(Rank rank) throws IOException {
    serveAndCheck(rank);
  }

  @EnabledIf(value = "hasGpu", disabledReason = "needs an NVIDIA GPU")
  @Simulated(backend = "cuda", faults = OWN_CALLS, kinds = ERROR)
  void cleansUpOnARealGpuWithTheRealKernel(Rank rank) throws IOException {
    serveAndCheck(rank);
  }

  static boolean hasGpu() {
    return Files.exists(Path.of("/dev/nvidiactl"));
  }

  static Scenario withKernel(Scenario scenario) {
    return scenario.kernel("matvec", ServerTest::matvec);
  }

  /** Every weight of a row is the row's number, and every input of a rank is that rank plus 1. */
  static float[] serve(Rank rank, Bug bug) throws IOException {
    float[] shard = new float[ROWS * COLUMNS];
    for (int row = 0; row < ROWS; row++) {
      Arrays.fill(shard, row * COLUMNS, (row + 1) * COLUMNS, row);
    }
    float[] input = new float[COLUMNS];
    Arrays.fill(input, rank.index() + 1);
    var job = new Server.Job(rank.backend(), rank.id(), rank.index(), rank.count(), rank.options());
    try (Server server = new Server(rank.platform(), job, shard, bug)) {
      return server.infer(input);
    }
  }

  private static void serveAndCheck(Rank rank) throws IOException {
    float[] output = serve(rank, Bug.NONE);
    int sumOfInputs = COLUMNS * rank.count() * (rank.count() + 1) / 2;
    for (int row = 0; row < ROWS; row++) {
      assertThat(output[row]).isEqualTo((float) (row * sumOfInputs));
    }
  }

  /** What the simulator runs in place of {@code matvec.cu}. */
  private static void matvec(KernelStandIn.Launch launch) {
    long columns = launch.argument(3);
    for (long row = 0; row < launch.threads(); row++) {
      long output = launch.argument(2) + row * Float.BYTES;
      float sum = launch.getFloat(output);
      for (long column = 0; column < columns; column++) {
        float weight = launch.getFloat(launch.argument(0) + (row * columns + column) * Float.BYTES);
        sum += weight * launch.getFloat(launch.argument(1) + column * Float.BYTES);
      }
      launch.setFloat(output, sum);
    }
  }
}
