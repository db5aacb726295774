package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.ClusterJob.ROOTED;
import static dev.muster.conformance.protocol.ClusterJob.join;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Bootstrap;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.conformance.protocol.SimulatedJob.Script;
import dev.muster.harness.Layout;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The rendezvous across hosts. Twelve ranks make the tree two deep. */
class TreeTest {
  static final int RANKS = 12;
  static final long SECOND = 1_000_000_000;
  static final Options CPU = ROOTED.cpu(true);
  static final RankScript BARRIER = (comm, _) -> comm.barrier();

  @Test
  void aRootThatIsCancelledStillTellsThoseWhoComeJustAfter() {
    ClusterJob cluster = new ClusterJob(2, 1);
    cluster.process(
        0,
        backend -> {
          Thread.currentThread().interrupt();
          join(0, 2, CPU, BARRIER).run(backend);
        });
    cluster.process(1, late(100, join(1, 2, CPU, BARRIER)));
    assertThat(cluster.job.stories()).containsExactly("INVALID_USAGE@0", "REMOTE_ERROR@0");
  }

  @Test
  void noRankHoldsAConnectionToEveryOther() {
    ClusterJob cluster = ClusterJob.spread(100, 1, BARRIER);
    cluster.job.succeed();
    assertThat(
            IntStream.range(1, 100)
                .map(cluster.job.simulation.network()::mostConnections)
                .max()
                .orElseThrow())
        .as("one each way to a parent and to eight children")
        .isLessThanOrEqualTo(18);
  }

  @Test
  void aRootWhoseNameResolvesLateIsRetried() {
    ClusterJob cluster = ClusterJob.spread(3, 1, BARRIER);
    cluster.job.simulation.network().resolveFrom(0, Duration.ofSeconds(4));
    cluster.job.succeed();
    assertThat(cluster.job.endings).allMatch(ending -> ending.at().toSeconds() == 4);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5})
  void aTimeOutNamesWhoNeverCame(int absent) {
    ClusterJob cluster = new ClusterJob(RANKS, absent);
    for (int rank = 0; rank < RANKS; rank++) {
      if (rank != absent) {
        cluster.process(
            rank,
            late(
                rank * 10L,
                join(rank, RANKS, rank == 11 ? CPU.timeout(Duration.ofSeconds(3)) : CPU, BARRIER)));
      }
    }
    assertThat(cluster.job.stories()).containsOnly("TIMEOUT@" + absent);
    assertThat(cluster.job.endings)
        .allMatch(
            ending -> ending.thrown().getMessage().contains("rank " + absent + " never came"));
  }

  @ParameterizedTest
  @CsvSource({"0, 3, 0, claimed twice", "1, 3, 1, claimed twice", "2, 4, 1, rank count"})
  void aWrongClaimFailsEveryone(int rank, int ranks, int host, String words) {
    ClusterJob cluster = new ClusterJob(2, 1);
    cluster.process(0, join(0, 3, CPU, BARRIER));
    cluster.process(1, late(10, join(1, 3, CPU, BARRIER)));
    cluster.process(host, late(20, join(rank, ranks, CPU, BARRIER)));
    assertThat(cluster.job.stories()).containsOnly("RANK_MISMATCH");
    assertThat(cluster.job.endings)
        .allMatch(ending -> ending.thrown().getMessage().contains(words));
  }

  @Test
  void settingsAreComparedAcrossHosts() {
    ClusterJob cluster = new ClusterJob(2, 1);
    cluster.process(0, join(0, 2, CPU, BARRIER));
    cluster.process(1, join(1, 2, CPU.bufferSize(4096), BARRIER));
    assertThat(cluster.job.stories()).containsOnly("RANK_MISMATCH");
    assertThat(cluster.job.endings.getFirst().thrown())
        .hasMessageContaining("the buffer size is 8388608 on rank 0 but 4096 on rank 1");
  }

  @Test
  void aStragglerIsRefusedWhetherOrNotItIsTheRoot() {
    ClusterJob cluster = new ClusterJob(2, 1);
    cluster.process(0, join(0, 2, CPU, BARRIER));
    cluster.process(0, late(100, join(0, 2, CPU.generation(1), BARRIER)));
    cluster.process(1, late(500, join(1, 2, CPU, BARRIER)));
    cluster.process(1, late(900, join(1, 2, CPU.generation(1), BARRIER)));
    assertThat(cluster.job.stories())
        .containsExactly("RANK_MISMATCH", "SUCCESS", "RANK_MISMATCH", "SUCCESS");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 11})
  void aBadDeviceFailsEveryHostAtOnce(int culprit) {
    ClusterJob cluster = new ClusterJob(RANKS, culprit);
    for (int rank = 0; rank < RANKS; rank++) {
      cluster.process(
          rank,
          late(rank * 10L, join(rank, RANKS, rank == culprit ? ROOTED.device(9) : CPU, BARRIER)));
    }
    assertStory(cluster, culprit, "INVALID_DEVICE_INDEX@" + culprit, "REMOTE_ERROR", 2);
  }

  @Test
  void strangersAtTheRootDoNoHarm() {
    ClusterJob cluster = new ClusterJob(2, 1);
    cluster.process(0, join(0, 2, CPU, BARRIER));
    cluster.process(1, late(2000, join(1, 2, CPU, BARRIER)));
    cluster.process(
        1,
        late(
            100,
            backend -> {
              Sockets sockets = backend.platform().sockets();
              List<Integer> opened = new ArrayList<>();
              for (int i = 0; i < 300; i++) {
                opened.add(sockets.createTcp(false));
                sockets.connect(
                    opened.getLast(),
                    new Endpoint.Inet(cluster.job.simulation.network().address(0), 29400));
                backend.platform().tasks().sleep(SECOND / 1000);
                // Silence, an oversized frame and noise, in turn.
                byte[] said =
                    i % 30 == 1
                        ? new byte[] {127, 0, 0, 0}
                        : i % 30 == 2 ? new byte[] {0, 0, 0, 4, 9, 9, 9, 9} : new byte[0];
                var _ = sockets.send(opened.getLast(), ByteBuffer.wrap(said), Sockets.NONE);
              }
              backend.platform().tasks().sleep(3 * SECOND);
              opened.forEach(backend.platform().descriptors()::close);
            }));
    cluster.process(
        1, backend -> backend.join(backend.newId(), 1, 2, CPU.timeout(Duration.ofSeconds(1))));
    assertThat(cluster.job.stories()).containsExactly("SUCCESS", "SUCCESS", "SUCCESS", "TIMEOUT@0");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void anyAllGatherBootstrapsAndOneHostOpensNoPort(int hosts) {
    ClusterJob cluster = new ClusterJob(hosts, 1);
    List<Map<Integer, byte[]>> rounds = List.of(new TreeMap<>(), new TreeMap<>());
    for (int rank = 0; rank < 3; rank++) {
      int self = rank;
      cluster.process(
          rank % hosts,
          backend -> {
            try (Communicator comm =
                backend.join(
                    new Bulletin(self, 3, rounds.iterator(), backend.platform()), OPTIONS)) {
              assertThat(comm.network().isPresent()).isEqualTo(hosts > 1);
              assertThat(comm.allGather(new byte[] {(byte) self}).get(2)).containsExactly(2);
            }
          });
    }
    cluster.job.succeed();
    assertThat(cluster.job.simulation.network().mostConnections(0) > 0).isEqualTo(hosts > 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"node0", "node0:0", "node0:70000", "::1:29400", ":29400"})
  void aRootThatIsNotHostAndPortIsRefused(String root) {
    ClusterJob cluster = new ClusterJob(1, 1);
    cluster.process(0, join(0, 2, OPTIONS.root(root), BARRIER));
    assertThat(cluster.job.stories()).containsExactly("INVALID_ARGUMENT");
  }

  private record Bulletin(
      int rank, int size, Iterator<Map<Integer, byte[]>> rounds, Platform platform)
      implements Bootstrap {
    @Override
    public List<byte[]> allGather(byte[] value) throws InterruptedException {
      Map<Integer, byte[]> round = rounds.next();
      round.put(rank, value);
      while (round.size() < size) {
        platform.tasks().sleep(SECOND / 1000);
      }
      return List.copyOf(round.values());
    }
  }

  /** Puts a fault at each pass of a point in turn. The judge wants one true story of each. */
  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "a rank that fails does not say it has left, 2,  4, 2:mmap,        =ENOMEM",
    "a stuck control task is named,             2,  4, 0:getrandom,    =delay:8s",
    "a parent that asks in vain is not blamed,  12, 12, 0:accept4,     =partition",
    "a parent that has gone is not called dead, 12, 12, 2:recvmsg,     =ENOMEM"
  })
  void faultsTellOneStory(String name, int hosts, int ranks, String point, String effect) {
    Scenario scenario =
        Scenario.of(
                rank -> {
                  try (Communicator comm = rank.join();
                      Buffer buffer = comm.allocate(4)) {
                    StandardJob.allReduce(comm, buffer, 0);
                  }
                })
            .cpuRanks()
            .options(Options.defaults().bufferSize(4096))
            .layout(Layout.processes(ranks).onHosts(hosts));
    int struck = 0;
    for (int seed = 0; seed < 4; seed++) {
      for (int nth = 1; nth <= 12; nth++) {
        Run run =
            scenario.run(
                new Trial(seed, Fault.parseAll(point + ":" + nth + effect), Detail.LEDGER));
        assertThat(run.breaches()).as("%s with %s", name, run.trial()).isEmpty();
        struck += run.injectedFaults().size();
      }
    }
    assertThat(struck).isPositive();
  }

  static void assertStory(ClusterJob cluster, int culprit, String own, String others, int seconds) {
    assertThat(cluster.job.stories())
        .isEqualTo(
            IntStream.range(0, RANKS)
                .mapToObj(rank -> rank == culprit ? own : others + "@" + culprit)
                .toList());
    assertThat(cluster.job.endings)
        .allMatch(ending -> ending == null || ending.at().toSeconds() < seconds);
  }

  static Script late(long millis, Script script) {
    return backend -> {
      backend.platform().tasks().sleep(millis * 1_000_000);
      script.run(backend);
    };
  }
}
