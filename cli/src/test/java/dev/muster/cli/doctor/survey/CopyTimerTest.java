package dev.muster.cli.doctor.survey;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.muster.platform.Platform;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CopyTimerTest {
  private static final long LOAD_BYTES = 256L << 20;

  @Test
  void aLoadThatPassesDoesNotMakeAGpuLookSlow() {
    Simulation simulation = Simulation.on(Machine.of("busy", 2)).modelLinks(true).build();
    SimulatedProcess process = simulation.newProcess(0, "doctor", Map.of(), 0);
    List<Measurements> found = new ArrayList<>();
    process.start("doctor", () -> found.add(measureBesideALoad(process.platform())));
    simulation.run().requireClean();

    Measurements measured = found.getFirst();
    assertThat(measured.value(Measurement.Kind.MEMORY, 0, 0).orElseThrow())
        .isCloseTo(
            measured.value(Measurement.Kind.MEMORY, 1, 1).orElseThrow(), withinPercentage(2));
  }

  /** Another stream keeps GPU 0's memory busy for longer than its first timing takes. */
  private static Measurements measureBesideALoad(Platform platform) {
    platform.driver().init(0);
    try (Contexts contexts = new Contexts(platform.driver());
        CopyTimer timer = new CopyTimer(platform, contexts)) {
      long stream = contexts.in(0, () -> platform.streams().create(false));
      long memory = contexts.in(0, () -> platform.deviceMemory().allocate(2 * LOAD_BYTES));
      for (int copy = 0; copy < 30; copy++) {
        contexts.run(
            0,
            () ->
                platform.deviceMemory().copyAsync(memory, memory + LOAD_BYTES, LOAD_BYTES, stream));
      }
      Measurements measured =
          timer.measure(List.of(0, 1), NvmlSurvey.of(platform, List.of()), _ -> {});
      contexts.run(0, () -> platform.deviceMemory().free(memory));
      contexts.run(0, () -> platform.streams().destroy(stream));
      return measured;
    }
  }
}
