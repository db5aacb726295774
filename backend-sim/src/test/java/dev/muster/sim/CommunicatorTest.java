package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The protocol, end to end, on the simulated platform. */
class CommunicatorTest {
  @ParameterizedTest
  @CsvSource({
    "dgx-a100, 8, 8, DIRECT_DEVICE",
    "dgx-a100, 8, 1, IPC_DEVICE",
    "dgx1-v100, 8, 2, DIRECT_DEVICE",
    "single-h100, 4, 4, DIRECT_DEVICE",
    "single-h100, 4, 1, IPC_DEVICE",
    "rtx4090-2, 2, 2, ZERO_COPY_HOST",
    "rtx4090-2, 2, 1, SHARED_HOST",
    "no-gpu, 4, 1, SHARED_HOST"
  })
  void anAllReduceIsRightCleanAndReplayable(
      String preset, int ranks, int perProcess, LinkKind kind) {
    var job = new AllReduceJob(ranks, perProcess, Options.defaults());
    Simulation.Builder builder = Simulation.on(Machine.preset(preset));
    for (int seed = 0; seed < 4; seed++) {
      builder.seed(seed).schedule(seed % 2 == 0 ? Schedule.uniform() : Schedule.pct(3));
      var links = new ArrayList<Link>();
      Report report = job.run(builder.build(), links::add);
      assertThat(links).extracting(Link::kind).contains(kind);
      assertThat(report.freeDeviceMemory()).isEqualTo(builder.build().freeDeviceMemory());
      assertThat(job.run(builder.build(), _ -> {}).traceHash()).isEqualTo(report.traceHash());
    }
  }

  @Test
  void itAlsoRunsOnRealThreads() {
    Simulation simulation =
        Simulation.on(Machine.preset("dgx-a100"))
            .freeRunning(true)
            .timeLimit(Duration.ofMinutes(3))
            .build();
    var links = new ArrayList<Link>();
    new AllReduceJob(4, 2, Options.defaults()).run(simulation, links::add);
    assertThat(links).extracting(Link::kind).contains(LinkKind.DIRECT_DEVICE, LinkKind.IPC_DEVICE);
  }
}
