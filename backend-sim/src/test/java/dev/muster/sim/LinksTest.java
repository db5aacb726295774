package dev.muster.sim;

import static dev.muster.sim.GpuTraffic.HOST;
import static dev.muster.sim.Runs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import dev.muster.sim.GpuTraffic.Route;
import dev.muster.sim.machine.LinkType;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The model of links: what they count, and how long they take. */
class LinksTest {
  private static final String PTX =
      ".version 7.0\n.target sm_70\n.visible .entry move(.param .u64 a, .param .u64 b, .param .u64 c) {}";

  private static Simulation modelled(String preset) {
    return Simulation.on(Machine.preset(preset))
        .modelLinks(true)
        .kernel(
            "move",
            launch -> {
              MemorySegment bytes = MemorySegment.ofArray(new byte[(int) launch.argument(2)]);
              launch.read(launch.argument(1), bytes);
              launch.write(launch.argument(0), bytes);
            })
        .build();
  }

  private static long allocateOn(Platform platform, int gpu, long bytes) {
    Runs.use(platform, gpu);
    return platform.deviceMemory().allocate(bytes);
  }

  private static void moveOn(Platform platform, int gpu, long to, long from, long bytes) {
    Runs.use(platform, gpu);
    long kernel = platform.kernels().function(platform.kernels().load(PTX), "move");
    platform.kernels().launch(kernel, 1, 1, Streams.DEFAULT, to, from, bytes);
    platform.streams().synchronize(Streams.DEFAULT);
  }

  @ParameterizedTest
  @CsvSource({"dgx-h100, 7, NVLINK", "pcie-8, 1, PCIE", "pcie-8, 4, ACROSS_SOCKETS"})
  void bytesCountFromWhereTheyWereWhoeverMovesThem(String preset, int peer, LinkType type) {
    Simulation simulation = modelled(preset);
    Runs.check(
        simulation,
        p -> {
          long far = allocateOn(p, peer, MIB);
          long farContext = p.driver().currentContext();
          long near = allocateOn(p, 0, MIB);
          p.driver().enablePeerAccess(farContext);
          moveOn(p, 0, far, near, 1000);
          GpuTraffic pushed = simulation.traffic(0);
          moveOn(p, 0, near, far, 200);
          assertThat(pushed.bytes()).isEqualTo(Map.of(new Route(0, peer, type), 1000L));
          assertThat(simulation.traffic(0).since(pushed).bytes())
              .isEqualTo(Map.of(new Route(peer, 0, type), 200L));
        });
  }

  @Test
  void bytesThroughHostMemoryCountForTheGpuThatWroteThem() {
    Simulation simulation = modelled("pcie-8");
    Runs.check(
        simulation,
        p -> {
          List<Long> own =
              List.of(allocateOn(p, 0, MIB), allocateOn(p, 1, MIB), allocateOn(p, 2, MIB));
          long host = p.deviceMemory().allocateHost(4096);
          moveOn(p, 0, host, own.get(0), 1000);
          moveOn(p, 1, host + 400, own.get(1), 100);
          moveOn(p, 2, own.get(2), host, 4096);
        });
    GpuTraffic traffic = simulation.traffic(0);
    assertThat(traffic.between(0, 2, LinkType.HOST_MEMORY)).isEqualTo(900);
    assertThat(traffic.between(1, 2)).isEqualTo(100);
    assertThat(traffic.between(0, HOST)).isEqualTo(1000);
    assertThat(traffic.between(HOST, 2)).isEqualTo(4096);
  }

  /** The speeds are in GB/s, for all the copies together. */
  @ParameterizedTest
  @CsvSource({
    "dgx-h100, 0>1, 360",
    "dgx-h100, 0>1 2>3, 720",
    "dgx-h100, 0>1 2>1, 360",
    "dgx1-v100, 0>1 0>3, 44",
    "dgx1-v100, 0>7, 6.4",
    "pcie-8, 0>1 2>3, 51.2",
    "pcie-8, 0>4 1>5, 30"
  })
  void copiesTakeTheTimeOfTheLinksThatTheyShare(String preset, String copies, double speed) {
    long bytes = 2048 * MIB;
    Simulation simulation = modelled(preset);
    Runs.check(
        simulation,
        p -> {
          String[] pairs = copies.split(" ", -1);
          long[] streams = new long[pairs.length];
          long start = p.tasks().nanoTime();
          for (int n = 0; n < pairs.length; n++) {
            long to = allocateOn(p, pairs[n].charAt(2) - '0', bytes);
            long from = allocateOn(p, pairs[n].charAt(0) - '0', bytes);
            streams[n] = p.streams().create(false);
            p.deviceMemory().copyAsync(to, from, bytes, streams[n]);
          }
          for (long stream : streams) {
            p.streams().synchronize(stream);
          }
          assertThat((double) pairs.length * bytes / (p.tasks().nanoTime() - start))
              .isCloseTo(speed, withinPercentage(2));
        });
  }

  @Test
  void anOrdinaryRunModelsNothing() {
    Simulation simulation = Simulation.on(Machine.preset("pcie-8")).build();

    Runs.check(
        simulation,
        p -> {
          p.deviceMemory()
              .copyAsync(
                  allocateOn(p, 1, 1024 * MIB),
                  allocateOn(p, 0, 1024 * MIB),
                  1024 * MIB,
                  Streams.DEFAULT);
          p.streams().synchronize(Streams.DEFAULT);
          assertThat(p.tasks().nanoTime()).isLessThan(Runs.MILLISECOND);
        });
    assertThatThrownBy(() -> simulation.traffic(0)).hasMessageContaining("modelLinks");
  }
}
