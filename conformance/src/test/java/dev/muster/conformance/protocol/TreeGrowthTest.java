package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.ClusterJob.ROOTED;
import static dev.muster.conformance.protocol.ClusterJob.join;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.protocol.SimulatedJob.Script;
import dev.muster.platform.Errno;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Trouble while the tree grows. Ranks come in order, each on a host of its own. */
class TreeGrowthTest {
  /** Rank 9 is the first whose parent is not the root. */
  private static final int RANKS = 11;

  private final ClusterJob cluster = new ClusterJob(RANKS, 1);
  private final Meddler meddler = new Meddler(cluster.job);

  private SimulatedJob start(int ranks) {
    for (int rank = 0; rank < ranks; rank++) {
      long delay = 20 * MILLI * rank;
      Script join =
          join(rank, ranks, ROOTED.cpu(true).bufferSize(4096), (comm, _) -> comm.barrier());
      cluster.process(
          rank,
          backend -> {
            backend.platform().tasks().sleep(delay);
            join.run(backend);
          });
    }
    return cluster.job;
  }

  private void assertAllBlame(int culprit, String own) {
    List<String> expected =
        IntStream.range(0, cluster.job.endings.size())
            .mapToObj(rank -> rank == culprit ? own : "REMOTE_ERROR@" + culprit)
            .toList();
    assertThat(cluster.job.stories()).isEqualTo(expected);
    assertThat(cluster.job.endings).allMatch(end -> end == null || end.at().toMillis() < 900);
  }

  @ParameterizedTest
  @EnumSource(names = {"EAFNOSUPPORT", "EADDRNOTAVAIL"})
  void aHostWithoutIpv6ListensOnIpv4(Errno error) {
    meddler.failIf(Meddler.ALL, "sockets.createTcp", error, given -> (boolean) given[0]);
    start(2).succeed();
  }

  @ParameterizedTest
  @EnumSource(names = {"EAGAIN", "EAFNOSUPPORT", "EADDRNOTAVAIL"})
  void aCallThatCannotBeMadeYetIsMadeAgain(Errno error) {
    meddler.fail(1, "sockets.connect", error, 1);
    start(2).succeed();
  }

  @Test
  void aCallThatIsForbiddenFailsLongBeforeTheTimeOut() {
    meddler.fail(1, "sockets.connect", Errno.EACCES);
    assertThat(start(2).stories()).containsExactly("TIMEOUT@1", "SYSTEM_ERROR@1");
    assertThat(cluster.job.endings.get(1).at().toSeconds()).isLessThan(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 9})
  void aDeathBeforeAllHaveComeIsToldToLatecomers(int victim) {
    SimulatedJob job = start(RANKS);
    job.simulation.after(Duration.ofMillis(190), job.simulation.processes().get(victim)::kill);
    assertAllBlame(victim, "killed");
  }

  @Test
  void aDeathOnTheWayToAParentIsNoticedByTheRoot() {
    meddler.delay(9, "sockets.connect", Duration.ofMillis(8));
    SimulatedJob job = start(RANKS);
    job.simulation.after(Duration.ofMillis(194), job.simulation.processes().get(9)::kill);
    assertAllBlame(9, "killed");
  }

  @Test
  void anErrorOnTheWayToAParentIsToldToAll() {
    int[] calls = {0};
    meddler.failIf(9, "sockets.connect", Errno.EACCES, _ -> ++calls[0] == 2);
    start(RANKS);
    assertAllBlame(9, "SYSTEM_ERROR@9");
    assertThat(said(cluster.job, 10)).contains("EACCES");
  }

  @Test
  void anErrorAtTheRootIsToldToLatecomers() {
    int[] calls = {0};
    meddler.failIf(0, "sockets.accept", Errno.EINVAL, _ -> ++calls[0] == 2);
    start(3);
    assertAllBlame(0, "SYSTEM_ERROR@0");
  }

  @ParameterizedTest
  @ValueSource(strings = {"storage.readText", "storage.readLink"})
  void ranksThatCannotTellWhereTheyAreMeetOverTheNetwork(String call) {
    meddler.replace(Meddler.ALL, call, (_, _) -> Optional.empty());
    cluster
        .ranks(List.of(0, 0), _ -> true, (comm, _) -> assertThat(comm.network()).isPresent())
        .job
        .succeed();
  }
}
