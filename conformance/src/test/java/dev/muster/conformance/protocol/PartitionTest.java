package dev.muster.conformance.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Platform;
import dev.muster.sim.SimulatedProcess;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that lose sight of each other never both go on. */
class PartitionTest {
  private static final Duration SECOND = Duration.ofSeconds(1);
  private static final Duration PAUSE = Duration.ofSeconds(20);

  /** For each rank that has shrunk, the old ranks that it went on with. */
  private final Map<Integer, List<Integer>> wentOn = new TreeMap<>();

  @ParameterizedTest
  @CsvSource({"2, 0, 0", "2, 1, 0", "3, 0, 1 2", "3, 2, 0 1", "4, 0 3, 0 3", "5, 0 1, 2 3 4"})
  void theLargerSideOrElseTheOneWithTheLowestRankGoesOn(int ranks, String side, String survivors) {
    SimulatedJob job = ClusterJob.spread(ranks, 1, this::reduceAndShrink).job;
    job.simulation.after(
        SECOND, () -> job.simulation.network().partition(Set.copyOf(SimulatedJob.numbers(side))));

    expectSurvivors(job, SimulatedJob.numbers(survivors));
  }

  @ParameterizedTest
  @CsvSource({
    "2, 1, false, 0",
    "2, 1, true, 0",
    "3, 0, false, 1 2",
    "3, 0, true, 1 2",
    "2, 0, false, ''",
    "2, 0, true, ''"
  })
  void aRankThatWakesFromAPauseDoesNotGoOnBesideTheOthers(
      int ranks, int paused, boolean oneHost, String survivors) {
    List<Integer> hosts = IntStream.range(0, ranks).mapToObj(rank -> oneHost ? 0 : rank).toList();
    SimulatedJob job = new ClusterJob(ranks, 1).ranks(hosts, _ -> true, this::reduceAndShrink).job;
    SimulatedProcess process = job.simulation.processes().get(paused);
    job.simulation.after(SECOND, process::stop);
    job.simulation.after(PAUSE, process::resume);

    expectSurvivors(job, survivors.isEmpty() ? List.of() : SimulatedJob.numbers(survivors));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void ofTwoHostsThatStillReachTheRootOneIsNamedAndDropped(int seed) {
    SimulatedJob job = ClusterJob.spread(3, seed, this::reduceAndShrink).job;
    job.simulation.after(SECOND, () -> job.simulation.network().cut(1, 2));

    expectSurvivors(job, List.of(0, 1));
    assertThat(job.endings.get(2).thrown())
        .hasMessageContaining("the host of rank 2 cannot be reached from that of rank 1");
  }

  private void reduceAndShrink(Communicator comm, Platform platform) throws InterruptedException {
    Buffer buffer = comm.allocate(64);
    assertThatThrownBy(
            () -> {
              for (int round = 0; round < 100; round++) {
                StandardJob.allReduce(comm, buffer, round);
                platform.tasks().sleep(SECOND.toNanos() / 4);
              }
            })
        .isInstanceOf(MusterException.class);
    try (Communicator smaller = comm.shrink(SECOND.multipliedBy(3))) {
      StandardJob.allReduce(smaller, smaller.allocate(64), 0);
      List<byte[]> old = smaller.allGather(new byte[] {(byte) comm.rank()});
      wentOn.put(comm.rank(), old.stream().map(rank -> (int) rank[0]).toList());
    } finally {
      // A paused peer keeps what it has mapped of this rank's memory until it wakes.
      comm.close();
      platform.tasks().sleep(PAUSE.toNanos());
    }
  }

  private void expectSurvivors(SimulatedJob job, List<Integer> survivors) {
    job.run();
    assertThat(wentOn)
        .as("%s", job.endings)
        .isEqualTo(survivors.stream().collect(Collectors.toMap(rank -> rank, _ -> survivors)));
  }
}
