package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.ClusterJob.join;
import static dev.muster.conformance.protocol.TreeTest.BARRIER;
import static dev.muster.conformance.protocol.TreeTest.CPU;
import static dev.muster.conformance.protocol.TreeTest.RANKS;
import static dev.muster.conformance.protocol.TreeTest.SECOND;
import static dev.muster.conformance.protocol.TreeTest.assertStory;
import static dev.muster.conformance.protocol.TreeTest.late;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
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
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.Simulation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Set;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How failures and closes cross hosts, once the tree stands. */
class TreeFailureTest {
  private static final RankScript BUSY =
      (comm, platform) -> {
        while (true) {
          platform.tasks().sleep(SECOND / 4);
          comm.barrier();
        }
      };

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
    assertThat(cluster.job.endings.get(2).thrown())
        .hasMessageContaining("TCP was not acknowledged for 5 s");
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
  void aFirstTransferNeedsNoRankThatHasClosed() {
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

  @Test
  void aNodeThatCannotMeetTellsTheOthersWhoseFaultThatIs() {
    Scenario scenario =
        Scenario.of(new StandardJob(256))
            .cpuRanks()
            .layout(Layout.processes(4).onHosts(2))
            .environment("NCCL_NET", "Socket")
            .options(Options.defaults().bufferSize(4096));
    for (int seed = 0; seed < 20; seed++) {
      Run run = scenario.run(new Trial(seed, Fault.parseAll("0:connect:1+=EAGAIN"), Detail.LEDGER));
      assertThat(run.breaches()).as("%s", run).isEmpty();
    }
  }

  @Test
  void aPassingLackOfPortsFailsNobody() {
    ClusterJob cluster =
        ClusterJob.spread(
            2,
            1,
            (comm, platform) -> {
              platform.tasks().sleep(2 * SECOND);
              comm.barrier();
            });
    Meddler meddler = new Meddler(cluster.job).fail(0, "sockets.connect", Errno.EAGAIN, 1);
    cluster.job.succeed();
    assertThat(meddler.count(0, "sockets.connect")).isGreaterThan(1);
  }

  @Test
  void aPartitionFailsBothSidesWithinTheDeadline() {
    ClusterJob cluster = ClusterJob.spread(2, 1, BUSY);
    cluster.job.simulation.after(
        Duration.ofSeconds(1), () -> cluster.job.simulation.network().partition(Set.of(0)));
    assertThat(cluster.job.stories()).containsExactly("TIMEOUT@1", "TIMEOUT@0");
    assertThat(cluster.job.endings).allMatch(ending -> ending.at().toSeconds() < 10);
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

  /** A platform on which the nth close by the control task takes effect, and reports an error. */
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
                                      frame -> frame.getClassName().endsWith(".ControlTask")));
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
}
