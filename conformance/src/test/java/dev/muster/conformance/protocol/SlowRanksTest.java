package dev.muster.conformance.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A job whose ranks are all alive goes on, however late, paused or slow they are. */
class SlowRanksTest {
  private static final Duration SECOND = Duration.ofSeconds(1);

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aRankThatIsMinutesLateIsNamedInAWarningAndEndsNothing(int hosts) {
    ClusterJob cluster = new ClusterJob(hosts, 1);
    for (int rank = 0; rank < 2; rank++) {
      Options usual = Options.defaults().root("node0:29400").device(rank);
      cluster.process(
          rank % hosts,
          ClusterJob.join(
              rank,
              2,
              usual,
              (comm, platform) -> {
                Buffer buffer = comm.allocate(64);
                platform.tasks().sleep(SECOND.multipliedBy(150L * comm.rank()).toNanos());
                StandardJob.allReduce(comm, buffer, 0);
              }));
    }

    assertThat(cluster.job.succeed().log())
        .singleElement()
        .satisfies(
            line -> {
              assertThat(line.message())
                  .contains(
                      "still waiting after 30 s in all-reduce", "rank 1 did not get that far");
              assertThat(Duration.ofNanos(line.nanos()).toSeconds()).isBetween(30L, 31L);
            });
  }

  /** A pause of all ranks may be longer than the time-out, since none of them has waited. */
  @ParameterizedTest
  @CsvSource({"0, 60", "2, 60", "0 1 2, 10"})
  void aPauseAcrossHostsEndsNothing(String paused, int timeout) {
    ClusterJob cluster = new ClusterJob(3, 1);
    Simulation simulation = cluster.job.simulation;
    for (int rank = 0; rank < 3; rank++) {
      Options options = ClusterJob.ROOTED.timeout(SECOND.multipliedBy(timeout)).device(0);
      SimulatedProcess process =
          cluster.process(
              rank,
              ClusterJob.join(
                  rank,
                  3,
                  options,
                  (comm, platform) -> {
                    Buffer buffer = comm.allocate(64);
                    for (int round = 0; round < 4; round++) {
                      platform.tasks().sleep(comm.rank() * SECOND.toNanos() / 4);
                      StandardJob.allReduce(comm, buffer, round);
                    }
                  }));
      if (SimulatedJob.numbers(paused).contains(rank)) {
        simulation.after(Duration.ofMillis(900), process::stop);
        simulation.after(SECOND.multipliedBy(41), process::resume);
      }
    }

    assertThat(cluster.job.succeed().time()).isGreaterThan(SECOND.multipliedBy(41));
  }

  /** With TCP's window, this delay makes a link of about 8 Mbit/s. */
  @Test
  void aSlowLinkFailsNoRankThatWaitsForThoseOnIt() {
    int bytes = 32_000_000;
    ClusterJob cluster = new ClusterJob(2, 1);
    Simulation simulation = cluster.job.simulation;
    simulation.after(SECOND, () -> simulation.network().delay(Duration.ofMillis(650)));
    List<Integer> hosts = List.of(0, 1, 0, 1);
    for (int rank = 0; rank < hosts.size(); rank++) {
      SimulatedProcess process =
          simulation.newProcess(
              rank, "rank " + rank, Map.of("NCCL_NET", "Socket"), hosts.get(rank));
      cluster.job.thread(
          process,
          ClusterJob.join(
              rank,
              hosts.size(),
              ClusterJob.ROOTED.cpu(true),
              (comm, platform) -> {
                Buffer small = comm.allocate(64);
                Buffer large = comm.allocate(bytes);
                platform.tasks().sleep(SECOND.toNanos());
                if (comm.rank() == 0) {
                  comm.send(large, bytes, DataType.INT8, 1, comm.stream());
                } else if (comm.rank() == 1) {
                  comm.receive(large, bytes, DataType.INT8, 0, comm.stream());
                }
                StandardJob.allReduce(comm, small, 0);
              }));
    }

    assertThat(cluster.job.succeed().time()).isGreaterThan(SECOND.multipliedBy(30));
  }
}
