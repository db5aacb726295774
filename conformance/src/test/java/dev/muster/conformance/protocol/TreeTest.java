package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.ClusterJob.ROOTED;
import static dev.muster.conformance.protocol.ClusterJob.join;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Bootstrap;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.conformance.protocol.SimulatedJob.Script;
import dev.muster.core.Backends;
import dev.muster.harness.Layout;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.sim.Simulation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The rendezvous across hosts, and how failures cross them. Twelve ranks make the tree two deep.
 */
class TreeTest {
  private static final int RANKS = 12;
  private static final long SECOND = 1_000_000_000;
  private static final Options CPU = ROOTED.cpu(true);
  private static final RankScript BARRIER = (comm, _) -> comm.barrier();
  private static final RankScript BUSY =
      (comm, platform) -> {
        while (true) {
          platform.tasks().sleep(SECOND / 4);
          comm.barrier();
        }
      };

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
        .isLessThanOrEqualTo(10);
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
        .hasMessageContainingAll("buffer size 2097152", "buffer size 4096");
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

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 5, 11})
  void aDeathIsNoticedAtOnceOnEveryHost(int victim) {
    ClusterJob cluster = ClusterJob.spread(RANKS, victim, BUSY);
    cluster.job.simulation.after(
        Duration.ofMillis(1100), cluster.job.simulation.processes().get(victim)::kill);
    assertStory(cluster, victim, "killed", "REMOTE_ERROR", 2);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 11})
  void aHostThatVanishesIsNoticedByHeartbeat(int victim) {
    ClusterJob cluster = ClusterJob.spread(RANKS, victim, BUSY);
    cluster.job.simulation.after(
        Duration.ofMillis(1100), () -> cluster.job.simulation.loseHost(victim));
    assertStory(cluster, victim, "killed", "TIMEOUT", 8);
    assertThat(cluster.job.endings.get(2).thrown()).hasMessageContaining("no heartbeat");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 11})
  void aTimeOutNamesTheRankThatIsBehindOnAnotherHost(int laggard) {
    ClusterJob cluster =
        ClusterJob.spread(
            RANKS,
            laggard,
            (comm, platform) -> {
              platform.tasks().sleep(comm.rank() == laggard ? 12 * SECOND : 0);
              comm.barrier();
            });
    assertStory(cluster, laggard, "TIMEOUT@" + laggard, "TIMEOUT", 13);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 11})
  void anEarlyCloseIsNamedOnEveryHost(int leaver) {
    ClusterJob cluster =
        ClusterJob.spread(
            RANKS,
            leaver,
            (comm, platform) -> {
              platform.tasks().sleep(SECOND / 10);
              if (comm.rank() != leaver) {
                comm.barrier();
              }
            });
    assertStory(cluster, leaver, "SUCCESS", "REMOTE_ERROR", 2);
  }

  @Test
  void ranksThatHaveClosedStillRelayForTheRest() {
    ClusterJob.spread(
            RANKS,
            1,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4);
              if (comm.rank() >= 10) {
                platform.tasks().sleep(SECOND);
                buffer.write(new float[] {comm.rank()});
                if (comm.rank() == 10) {
                  comm.send(buffer, 1, DataType.FLOAT32, 11, comm.stream());
                } else {
                  comm.receive(buffer, 1, DataType.FLOAT32, 10, comm.stream());
                }
                assertThat(buffer.readFloats(1)).containsExactly(10);
              }
            })
        .job
        .succeed();
  }

  /**
   * Rank 1 pauses with the root's answer on its way. For some starts, its last heartbeat reaches
   * the root after the root has passed on a death.
   */
  @Test
  void aFailureThatIsRelayedBehindALargeMessageArrives() {
    for (int millis = 2000; millis < 2700; millis += 100) {
      Duration start = Duration.ofMillis(millis);
      ClusterJob cluster =
          ClusterJob.spread(
              4,
              1,
              (comm, platform) -> {
                platform.tasks().sleep(comm.rank() == 0 ? start.toNanos() : 0);
                comm.allGather(new byte[Communicator.MAX_GATHER_BYTES]);
                comm.barrier();
              });
      Simulation simulation = cluster.job.simulation;
      simulation.after(
          Duration.ofSeconds(1), () -> simulation.network().delay(Duration.ofMillis(100)));
      simulation.after(start.minusMillis(50), simulation.processes().get(2)::kill);
      simulation.after(start.plusMillis(90), simulation.processes().get(1)::stop);
      simulation.after(start.plusMillis(400), simulation.processes().get(1)::resume);
      assertThat(cluster.job.stories())
          .containsExactly("REMOTE_ERROR@2", "REMOTE_ERROR@2", "killed", "REMOTE_ERROR@2");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aRefusedCloseOfAnySocketInTheTreeIsReported(int refuser) {
    for (int nth = 0; nth < 2; nth++) {
      ClusterJob cluster = new ClusterJob(2, 1);
      int refused = nth;
      for (int rank = 0; rank < 2; rank++) {
        Script script = join(rank, 2, CPU, BARRIER);
        cluster.process(
            rank,
            rank != refuser
                ? late(10L * rank, script)
                : late(
                    10L * rank,
                    backend -> {
                      try (Backend own =
                          Backends.onGpus(refusingInTheTree(backend.platform(), refused))) {
                        script.run(own);
                        own.awaitReleased(Duration.ofSeconds(5));
                      }
                    }));
      }
      cluster.job.run();
      assertThat(cluster.job.endings.get(refuser).thrown())
          .hasMessageContaining("close failed with EIO");
    }
  }

  /** A platform on which the nth close by the tree's task takes effect, and reports an error. */
  private static Platform refusingInTheTree(Platform platform, int nth) {
    int[] closes = {0};
    Descriptors descriptors =
        after(
            Descriptors.class,
            platform.descriptors(),
            (method, result) -> {
              boolean inTree =
                  method.equals("close")
                      && StackWalker.getInstance()
                          .walk(
                              frames ->
                                  frames.anyMatch(
                                      frame ->
                                          frame
                                              .getClassName()
                                              .startsWith("dev.muster.core.cluster.")));
              if (inTree && closes[0]++ == nth) {
                throw new PlatformException("close", Errno.EIO);
              }
              return result;
            });
    return after(
        Platform.class,
        platform,
        (method, part) -> method.equals("descriptors") ? descriptors : part);
  }

  private static <T> T after(Class<T> type, T real, BiFunction<String, Object, Object> change) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> {
              try {
                return change.apply(method.getName(), method.invoke(real, arguments));
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }

  @Test
  void aPartitionFailsBothSidesWithinTheDeadline() {
    ClusterJob cluster = ClusterJob.spread(2, 1, BUSY);
    cluster.job.simulation.after(
        Duration.ofSeconds(1), () -> cluster.job.simulation.network().partition(Set.of(0)));
    assertThat(cluster.job.stories()).containsExactly("TIMEOUT@1", "TIMEOUT@0");
    assertThat(cluster.job.endings).allMatch(ending -> ending.at().toSeconds() < 10);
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
        struck += run.strikes().size();
      }
    }
    assertThat(struck).isPositive();
  }

  private static void assertStory(
      ClusterJob cluster, int culprit, String own, String others, int seconds) {
    assertThat(cluster.job.stories())
        .isEqualTo(
            IntStream.range(0, RANKS)
                .mapToObj(rank -> rank == culprit ? own : others + "@" + culprit)
                .toList());
    assertThat(cluster.job.endings)
        .allMatch(ending -> ending == null || ending.at().toSeconds() < seconds);
  }

  private static Script late(long millis, Script script) {
    return backend -> {
      backend.platform().tasks().sleep(millis * 1_000_000);
      script.run(backend);
    };
  }
}
