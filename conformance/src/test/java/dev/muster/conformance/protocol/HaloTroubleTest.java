package dev.muster.conformance.protocol;

import static dev.muster.Result.INVALID_ARGUMENT;
import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.grid.Extents;
import dev.muster.grid.Face;
import dev.muster.grid.Grid;
import dev.muster.grid.Halo;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What goes wrong round a halo never passes for an exchange. */
class HaloTroubleTest {
  private static final WindowOptions USUAL = WindowOptions.defaults();

  @ParameterizedTest
  @ValueSource(strings = {"0 0 0 0", "0 0 1 1"})
  void aSecondHaloWaitsItsTurnAndLosesNothing(String hosts) {
    new ClusterJob(2, 1)
        .ranks(
            numbers(hosts),
            _ -> true,
            (world, platform) -> {
              try (Grid grid = Grid.of(world, platform, Extents.of(4))) {
                Halo first = grid.halo(8);
                Halo second = GridTest.halo(grid, USUAL);
                first.start();
                if (world.rank() == 0) {
                  refused(INVALID_USAGE, second::start, "another halo");
                  refused(
                      INVALID_USAGE,
                      () -> second.read(Face.upper(0), MemorySegment.NULL),
                      "another halo");
                  refused(INVALID_USAGE, () -> grid.halo(8), "another halo");
                }
                first.await();
                GridTest.exchange(grid, second, 3);
              }
            })
        .job
        .succeed();
  }

  @Test
  void aKindThatOneNodeCannotUseIsRefusedOnAll() {
    var run =
        Scenario.of(
                rank -> {
                  try (Communicator world = rank.join();
                      Grid grid = Grid.of(world, rank.platform(), Extents.of(4))) {
                    refused(
                        INVALID_ARGUMENT,
                        () -> grid.halo(USUAL.kind(Window.Kind.ANONYMOUS), 8),
                        "on the node of rank 2",
                        "between processes",
                        "Choose MEMFD");
                    GridTest.exchange(grid, GridTest.halo(grid, USUAL), 2);
                  }
                })
            .layout(new Layout(List.of(0, 0, 1, 2), List.of(0, 1, 1)))
            .cpuRanks()
            .run();
    assertThat(run.breaches()).isEmpty();
  }

  @Test
  void anErrorOnTheHalosThreadEndsTheJob() {
    SimulatedJob job =
        ClusterJob.spread(
                2,
                1,
                (world, platform) -> {
                  try (Grid grid =
                      Grid.of(
                          world.rank() == 0 ? outOfMemory(world) : world,
                          platform,
                          Extents.of(2))) {
                    Halo halo = grid.halo(8);
                    halo.start();
                    halo.await();
                  }
                })
            .job;
    assertThat(job.stories()).containsExactly("INTERNAL_ERROR@0", "REMOTE_ERROR@0");
    assertThat(Checks.said(job, 0)).contains("-Xmx");
  }

  @Test
  void aStartThatCannotSignalEndsTheJob() {
    SimulatedJob job = new SimulatedJob("no-gpu", 1);
    Checks.ranks(
        job,
        "-1 -1",
        (world, platform) -> {
          try (Grid grid = Grid.of(world, platform, Extents.of(2))) {
            Halo halo = grid.halo(8);
            if (world.rank() == 0) {
              Checks.later(platform, 0, () -> refused(INVALID_USAGE, grid.communicator()::barrier));
              platform.tasks().sleep(Checks.MILLI);
            }
            halo.start();
            halo.await();
          }
        });
    assertThat(job.stories()).containsExactly("INVALID_USAGE@0", "REMOTE_ERROR@0");
  }

  /** A communicator whose transfers, and those of its parts, find no heap. */
  private static Communicator outOfMemory(Communicator comm) {
    return (Communicator)
        Proxy.newProxyInstance(
            Communicator.class.getClassLoader(),
            new Class<?>[] {Communicator.class},
            (_, method, given) ->
                switch (method.getName()) {
                  case "exchange" -> throw new OutOfMemoryError();
                  case "split" -> outOfMemory((Communicator) Meddler.invoke(method, comm, given));
                  default -> Meddler.invoke(method, comm, given);
                });
  }
}
