package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.grid.Extents;
import dev.muster.grid.Face;
import dev.muster.grid.Grid;
import dev.muster.grid.GridOptions;
import dev.muster.grid.Halo;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Grids, and the exchange of their faces. */
class GridTest {
  private static final Face UP = Face.upper(0);

  @ParameterizedTest
  @CsvSource({
    "0, 1.1",
    "0 0, 2.1",
    "0 1, 1.2",
    "0 1 2, 3",
    "0 1 1 0, 2.2",
    "0 1 2 2 1 0, 6.1",
    "0 0 0 0 1 1 1 1, 2.2.2"
  })
  void facesArriveThroughWindowsInANodeAndByNetworkBeyondIt(String hosts, String shape) {
    for (boolean onCpu : List.of(true, false)) {
      new ClusterJob(3, 1)
          .ranks(
              numbers(hosts),
              _ -> onCpu,
              (world, platform) -> {
                try (Grid grid = Grid.of(world, platform, Extents.parse(shape));
                    Halo halo = halo(grid, WindowOptions.defaults())) {
                  for (Face face : grid.faces()) {
                    assertThat(halo.isShared(face))
                        .isEqualTo(
                            grid.communicator().node().members().contains(grid.neighbour(face)));
                  }
                  exchange(grid, halo, 4);
                }
              })
          .job
          .succeed();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "dgx1-v100, 0 5 6 3, 1, false",
    "rtx4090-2, 0 1 0 1, 2, false",
    "dgx-a100, 0 0 0 0, 4, true",
    "dgx-a100, -1 -1 -1 -1, 4, true",
    "dgx-a100, 0 -1 1 -1, 1, false"
  })
  void whatCannotBeMappedIsSent(
      String machine, String devices, int perProcess, boolean forceNetwork) {
    new SimulatedJob(machine, 1)
        .ranks(
            numbers(devices),
            perProcess,
            (world, platform) -> {
              try (Grid grid = Grid.of(world, platform, Extents.of(4, 1))) {
                exchange(grid, halo(grid, WindowOptions.defaults().forceNetwork(forceNetwork)), 3);
              }
            })
        .succeed();
  }

  @Test
  void hypercubeHostsArePlacedByTheirNames() {
    List<Integer> newRanks = new ArrayList<>(Collections.nCopies(4, -1));
    onHosts(
            "r0i0n4 r0i0n6 r0i0n7 r0i0n5",
            (world, platform) -> {
              try (Grid grid = Grid.of(world, platform, Extents.of(4))) {
                newRanks.set(world.rank(), grid.coordinates().getFirst());
              }
            })
        .succeed();
    assertThat(newRanks).containsExactly(0, 3, 2, 1);
  }

  @Test
  void x26MixedHostNamesGiveEveryRankOneError() {
    expectOneStory(
        onHosts(
            "r0i0n0 login",
            (world, platform) -> {
              Grid.of(world, platform, Extents.of(2), GridOptions.defaults().hypercube(false))
                  .close();
              Grid.of(world, platform, Extents.of(2)).close();
            }),
        "INVALID_ARGUMENT",
        "mixed",
        "login");
  }

  @Test
  void x25UnequalNodesGiveEveryRankOneError() {
    expectOneStory(
        new ClusterJob(3, 1)
            .ranks(
                numbers("0 0 1 1 1 2"),
                _ -> true,
                (world, platform) -> Grid.of(world, platform, Extents.of(2, 3)).close())
            .job,
        "INVALID_ARGUMENT",
        "unequal");
  }

  @ParameterizedTest
  @CsvSource({
    "2.1, 2.1, INVALID_ARGUMENT, a node has 1",
    "1.0, 1.0, INVALID_ARGUMENT, is 0",
    "1.1, junk, RANK_MISMATCH, junk"
  })
  void g5TheVariableIsJudgedByAllRanksTogether(
      String first, String second, String code, String cause) {
    SimulatedJob job = new SimulatedJob(Machine.preset("dgx-a100").withHosts(2), 1);
    for (int rank = 0; rank < 2; rank++) {
      job.thread(
          job.simulation.newProcess(
              rank, "process " + rank, Map.of("GRID_SHM_DIMS_2", rank == 0 ? first : second), rank),
          ClusterJob.join(
              rank,
              2,
              ClusterJob.ROOTED.cpu(true),
              (world, platform) -> {
                Grid.of(
                        world,
                        platform,
                        Extents.of(2, 1),
                        GridOptions.defaults().block(Extents.of(1, 1)))
                    .close();
                Grid.of(world, platform, Extents.of(2, 1)).close();
              }));
    }
    expectOneStory(job, code, cause, "GRID_SHM_DIMS_2");
  }

  @Test
  void wrongCallsChangeNothing() {
    new ClusterJob(2, 1)
        .ranks(
            numbers("0 1"),
            _ -> false,
            (world, platform) -> {
              try (Grid grid = Grid.of(world, platform, Extents.of(2))) {
                refused(() -> grid.halo(world.rank()), "RANK_MISMATCH", "[0] bytes but rank 1");
                refused(() -> grid.halo(-1), "INVALID_ARGUMENT", "one size for each axis");
                refused(() -> grid.halo(8, 8), "INVALID_ARGUMENT", "one size for each axis");
                refused(
                    () -> grid.halo(WindowOptions.defaults().kind(Window.Kind.MEMFD), 8),
                    "INVALID_ARGUMENT",
                    "rank 0 is on a GPU");
                Halo halo = halo(grid, WindowOptions.defaults());
                refused(halo::await, "INVALID_USAGE", "Call start");
                refused(
                    () -> halo.write(UP, MemorySegment.ofArray(new byte[1])),
                    "INVALID_ARGUMENT",
                    "has 1 bytes");
                refused(() -> halo.outgoing(Face.upper(1)), "INVALID_ARGUMENT", "no axis 1");
                halo.start();
                for (Runnable call :
                    List.<Runnable>of(
                        halo::start,
                        () -> halo.incoming(UP),
                        () -> halo.read(UP, MemorySegment.NULL),
                        () -> halo.write(UP, MemorySegment.NULL))) {
                  refused(call, "INVALID_USAGE", "Call await");
                }
                halo.await();
                exchange(grid, halo, 1);
                halo.close();
                refused(halo::start, "INVALID_USAGE", "closed");
              }
            })
        .job
        .succeed();
  }

  @Test
  void facesCanBeUsedInPlaceAndAnAxisLeftOut() {
    new ClusterJob(2, 1)
        .ranks(
            numbers("0 0 1 1"),
            _ -> true,
            (world, platform) -> {
              try (Grid grid = Grid.of(world, platform, Extents.of(4, 1));
                  Halo halo = grid.halo(1, 0)) {
                for (int round = 1; round < 4; round++) {
                  platform
                      .memory()
                      .view(halo.outgoing(UP), 1)
                      .fill((byte) (round + 10 * grid.communicator().rank()));
                  halo.start();
                  halo.await();
                  assertThat(
                          platform
                              .memory()
                              .view(halo.incoming(UP.opposite()), 1)
                              .get(ValueLayout.JAVA_BYTE, 0))
                      .isEqualTo((byte) (round + 10 * grid.neighbour(UP.opposite())));
                }
                assertThat(halo.isShared(Face.upper(1))).isFalse();
              }
            })
        .job
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "0 0, await, TIMEOUT@1",
    "0 1, await, TIMEOUT@1",
    "0 1, interrupt, INVALID_USAGE@0",
    "0 1, close, SUCCESS"
  })
  void aNeighbourThatNeverStartsHoldsNoRankForEver(String hosts, String then, String story) {
    SimulatedJob job =
        new ClusterJob(2, 1)
            .ranks(
                numbers(hosts),
                _ -> true,
                (world, platform) -> {
                  try (Grid grid = Grid.of(world, platform, Extents.of(2));
                      Halo halo = grid.halo(8)) {
                    if (world.rank() == 1) {
                      while (grid.communicator().failure().isEmpty()) {
                        platform.tasks().sleep(500_000_000);
                      }
                      return;
                    }
                    halo.start();
                    if (then.equals("interrupt")) {
                      Thread.currentThread().interrupt();
                    }
                    if (!then.equals("close")) {
                      halo.await();
                    }
                  }
                })
            .job;
    assertThat(job.stories()).containsExactly(story, "SUCCESS");
    assertThat(job.endings.getFirst().at())
        .isLessThan(Duration.ofSeconds(then.equals("await") ? 12 : 3));
  }

  /** Faces of a different size on each axis, none a multiple of the alignment. */
  static Halo halo(Grid grid, WindowOptions options) {
    return grid.halo(
        options,
        IntStream.range(0, grid.extents().axes()).mapToLong(GridTest::faceBytes).toArray());
  }

  /** Exchanges values that tell the rank, the face and the round. */
  static void exchange(Grid grid, Halo halo, int rounds) {
    for (int round = 0; round < rounds; round++) {
      for (Face face : grid.faces()) {
        halo.write(face, MemorySegment.ofArray(values(grid.communicator().rank(), face, round)));
      }
      halo.start();
      halo.await();
      for (Face face : grid.faces()) {
        byte[] arrived = new byte[faceBytes(face.axis())];
        halo.read(face, MemorySegment.ofArray(arrived));
        assertThat(arrived).isEqualTo(values(grid.neighbour(face), face.opposite(), round));
      }
    }
  }

  private static int faceBytes(int axis) {
    return 5 + 64 * axis;
  }

  private static byte[] values(int rank, Face face, int round) {
    byte[] values = new byte[faceBytes(face.axis())];
    new Random(Objects.hash(rank, face.axis(), face.side().step(), round)).nextBytes(values);
    return values;
  }

  private static SimulatedJob onHosts(String names, RankScript script) {
    List<Host> hosts = new ArrayList<>();
    Stream.of(names.split(" "))
        .forEach(name -> hosts.add(new Host(name, Host.numbered(hosts.size()).bootId())));
    SimulatedJob job = new SimulatedJob(Machine.preset("dgx-a100").withHosts(hosts), 1);
    Options options = SimulatedJob.OPTIONS.cpu(true).root(hosts.getFirst().name() + ":29400");
    for (int rank = 0; rank < hosts.size(); rank++) {
      job.thread(
          job.simulation.newProcess(rank, "process " + rank, Map.of(), rank),
          ClusterJob.join(rank, hosts.size(), options, script));
    }
    return job;
  }

  private static void expectOneStory(SimulatedJob job, String... words) {
    job.run();
    assertThat(job.endings.stream().map(ending -> String.valueOf(ending.thrown())).distinct())
        .singleElement()
        .asString()
        .contains(words);
  }

  private static void refused(Runnable call, String... words) {
    assertThatThrownBy(call::run)
        .isInstanceOf(MusterException.class)
        .hasMessageContainingAll(words);
  }
}
