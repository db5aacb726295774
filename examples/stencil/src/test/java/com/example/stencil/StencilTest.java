package com.example.stencil;

import static dev.muster.harness.RunAssert.assertThatRun;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.conformance.real.Hosts;
import dev.muster.cuda.HostBackend;
import dev.muster.grid.Extents;
import dev.muster.grid.Grid;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import dev.muster.sim.machine.Machine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StencilTest {
  private static final int RANKS = 4;

  @ParameterizedTest
  @CsvSource({
    "dgx-a100, 1.1.1, 1",
    "dgx1-v100, 2.2.2, 1",
    "dgx-a100, 3.1.2, 3",
    "rtx4090-2, 1.4.1, 2"
  })
  void onTheSimulator(String machine, String shape, int hosts) {
    Extents extents = Extents.parse(shape);
    Scenario scenario =
        Scenario.of(
            rank -> {
              try (Communicator world = rank.join();
                  Grid grid = Grid.of(world, rank.platform(), extents)) {
                assertThat(Stencil.run(grid, 3))
                    .isEqualTo(Stencil.runAlone(grid, 3))
                    .isNotEqualTo(Stencil.runAlone(grid, 2));
              }
            });
    assertThatRun(
            scenario
                .machine(Machine.preset(machine).withHosts(hosts))
                .layout(Layout.processes(extents.volume()).onHosts(hosts))
                .run())
        .succeeded();
  }

  @Test
  void asRealProcesses() throws Exception {
    assertThat(launch(Map.of(), (_, command) -> command))
        .containsExactly(
            "rank 0 at [0, 0, 0] on node 0 equals the single-rank result",
            "rank 1 at [0, 0, 1] on node 0 equals the single-rank result",
            "rank 2 at [1, 0, 0] on node 0 equals the single-rank result",
            "rank 3 at [1, 0, 1] on node 0 equals the single-rank result");
  }

  @Test
  void onTwoHostsThatTakeTurnsWithTheRanks() throws Exception {
    Optional<String> refusal = Hosts.refusal();
    assumeTrue(refusal.isEmpty(), () -> refusal.orElseThrow());
    try (Hosts hosts = Hosts.make(2)) {
      assertThat(
              launch(
                  Map.of("MUSTER_ROOT", Hosts.address(0) + ":29400"),
                  (rank, command) -> hosts.around(rank % 2, command)))
          .containsExactly(
              "rank 0 at [0, 0, 0] on node 0 equals the single-rank result",
              "rank 1 at [0, 0, 1] on node 1 equals the single-rank result",
              "rank 2 at [1, 0, 0] on node 0 equals the single-rank result",
              "rank 3 at [1, 0, 1] on node 1 equals the single-rank result");
    }
  }

  /** What each rank prints. */
  private static List<String> launch(
      Map<String, String> variables, BiFunction<Integer, List<String>, List<String>> place)
      throws Exception {
    List<String> command =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            Main.class.getName(),
            "host",
            "2,1,2");
    List<Process> ranks = new ArrayList<>();
    try (Backend backend = HostBackend.open()) {
      String id = backend.newId().text();
      for (int rank = 0; rank < RANKS; rank++) {
        ProcessBuilder builder =
            new ProcessBuilder(place.apply(rank, command))
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().putAll(variables);
        builder
            .environment()
            .putAll(Map.of("MUSTER_ID", id, "MUSTER_RANK", "" + rank, "MUSTER_RANKS", "" + RANKS));
        ranks.add(builder.start());
      }
      List<String> lines = new ArrayList<>();
      for (Process rank : ranks) {
        assertThat(rank.waitFor(Duration.ofMinutes(2))).isTrue();
        lines.add(new String(rank.getInputStream().readAllBytes(), UTF_8).strip());
      }
      return lines;
    } finally {
      ranks.forEach(Process::destroyForcibly);
    }
  }
}
