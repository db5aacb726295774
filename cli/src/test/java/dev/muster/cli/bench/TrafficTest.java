package dev.muster.cli.bench;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import dev.muster.cli.Invocation;
import dev.muster.sim.machine.LinkModel;
import dev.muster.sim.machine.LinkType;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Holds large collectives to the least that they must put on the wires. The type is float32, since
 * a 16-bit sum on a ring carries float32 partial results on purpose, and so moves more.
 */
class TrafficTest {
  private static final long BYTES = 1 << 20;
  private static final double SLACK = 1.15;

  static Stream<Arguments> jobs() {
    List<Arguments> jobs = new ArrayList<>();
    for (String preset : Machine.presetNames()) {
      List<Integer> all = IntStream.range(0, Machine.preset(preset).gpus().size()).boxed().toList();
      if (all.size() > 1) {
        jobs.add(Arguments.of(preset, all, "processes", "ordinary"));
        jobs.add(Arguments.of(preset, all, "processes", "registered"));
        jobs.add(Arguments.of(preset, all, "threads", "ordinary"));
      }
    }
    // A mesh of NVLinks, a ring that is not in order, no ring, and ranks that alternate sockets.
    jobs.add(Arguments.of("dgx1-v100", List.of(0, 1, 2, 3), "processes", "ordinary"));
    jobs.add(Arguments.of("dgx1-v100", List.of(0, 5, 1, 4), "processes", "ordinary"));
    jobs.add(Arguments.of("dgx1-v100", List.of(0, 1, 2, 3, 4), "processes", "ordinary"));
    jobs.add(Arguments.of("pcie-8", List.of(0, 4, 1, 5, 2), "processes", "ordinary"));
    return jobs.stream();
  }

  @ParameterizedTest
  @MethodSource("jobs")
  void aLargeCollectiveMovesLittleMoreThanItsShare(
      String preset, List<Integer> gpus, String mode, String memory) {
    Machine machine = Machine.preset(preset);
    int ranks = gpus.size();
    int[] sockets = gpus.stream().mapToInt(gpu -> machine.gpus().get(gpu).numaNode()).toArray();
    boolean nvLinkRing = closesRing(new LinkModel(machine), gpus.subList(0, 1), gpus);
    SoftAssertions softly = new SoftAssertions();

    for (String op : List.of("allReduce", "allGather", "reduceScatter", "broadcast", "reduce")) {
      String flags =
          "--topology %s --devices %s --mode %s --memory %s --op %s --bytes %d"
              .formatted(
                  preset,
                  gpus.stream().map(String::valueOf).collect(Collectors.joining(",")),
                  mode,
                  memory,
                  op,
                  BYTES);
      Invocation bench = bench(flags);
      long[][] traffic = new Gson().fromJson(bench.json().get("traffic"), long[][].class);
      double others = (ranks - 1.0) / ranks;
      double share =
          switch (op) {
            case "allReduce" -> 2 * others;
            case "allGather", "reduceScatter" -> others;
            default -> 1;
          };

      double busiest = 0;
      for (int rank : IntStream.range(0, ranks).toArray()) {
        busiest = Math.max(busiest, share(traffic, (from, _) -> from == rank));
        busiest = Math.max(busiest, share(traffic, (_, to) -> to == rank));
      }
      softly.assertThat(busiest).as("one GPU: %s", flags).isBetween(0.99 * share, SLACK * share);
      for (int socket : Arrays.stream(sockets).distinct().toArray()) {
        if (!nvLinkRing) {
          softly
              .assertThat(share(traffic, (a, b) -> sockets[a] == socket && sockets[b] != socket))
              .as("out of socket %d: %s", socket, flags)
              .isLessThanOrEqualTo(SLACK * share);
        }
      }
      if (nvLinkRing) {
        softly
            .assertThat(bench.json().getAsJsonObject("trafficByLink").keySet())
            .as("links: %s", flags)
            .containsExactly("NVLINK");
      }
    }
    softly.assertAll();
  }

  @Test
  void trafficIsByRankAndItsTimeIsLabelled() {
    Invocation bench = bench("--devices 5,2,7 --op sendReceive --bytes 1M");

    assertThat(bench.json().get("traffic"))
        .hasToString("[[0,1048576,0],[0,0,1048576],[1048576,0,0]]");
    assertThat(bench.column("results", "unit")).containsExactly("modelled us");
    double gigabytesPerSecond = new LinkModel(Machine.preset("dgx-a100")).between(5, 2);
    assertThat(Double.parseDouble(bench.column("results", "value").getFirst()))
        .isBetween(1048.576 / gigabytesPerSecond - 0.01, 2 * 1048.576 / gigabytesPerSecond);
  }

  @Test
  void theNetworkIsNotPassedOffAsNoTraffic() {
    Invocation bench = bench("--nodes 2 --ranks 2 --op allReduce --bytes 1K");

    assertThat(bench.json().get("traffic")).hasToString("[[0,null],[null,0]]");
  }

  private static Invocation bench(String flags) {
    Invocation bench = muster(("bench --json " + flags).split(" ", -1));
    assertThat(bench.status()).as(bench.out()).isZero();
    return bench;
  }

  private static double share(long[][] traffic, BiPredicate<Integer, Integer> pairs) {
    long bytes = 0;
    for (int from = 0; from < traffic.length; from++) {
      for (int to = 0; to < traffic.length; to++) {
        bytes += pairs.test(from, to) ? traffic[from][to] : 0;
      }
    }
    return bytes / (double) BYTES;
  }

  /** Whether a path of NVLinks goes on through the other GPUs and back to its start. */
  private static boolean closesRing(LinkModel links, List<Integer> path, List<Integer> gpus) {
    if (path.size() == gpus.size()) {
      return links.type(path.getLast(), path.getFirst()) == LinkType.NVLINK;
    }
    return gpus.stream()
        .filter(gpu -> !path.contains(gpu) && links.type(path.getLast(), gpu) == LinkType.NVLINK)
        .anyMatch(
            gpu -> closesRing(links, Stream.concat(path.stream(), Stream.of(gpu)).toList(), gpus));
  }
}
