package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.DebugLevel;
import dev.muster.conformance.lab.Overlay;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.sim.SimulatedNetwork;
import dev.muster.sim.SimulatedProcess;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The Socket network between simulated hosts. */
class SocketNetworkTest {
  @ParameterizedTest
  @ValueSource(longs = {0, 1, 2})
  void everyPairSwapsEverySizeAtOnceAndAgain(long seed) {
    var job = new SimulatedRanks(3, seed);
    job.succeed(
        peer -> {
          assertThat(peer.comm().network()).contains("Socket");
          assertThat(peer.connected()).isEmpty();
          List<Endpoint.Inet> before = job.simulation.network().listeners(peer.rank());
          peer.swap(Ranks.SIZES);
          assertThat(job.simulation.network().listeners(peer.rank())).isSubsetOf(before);
          peer.swap(9000, 4);
          assertThat(peer.connected()).isEqualTo(peer.others());
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void onlyThePairThatTalksIsConnected(int sender) {
    new SimulatedRanks(3, 0)
        .succeed(
            peer -> {
              if (peer.rank() == sender) {
                peer.send(1 - sender, 100);
              } else if (peer.rank() != 2) {
                peer.receive(sender, 100);
              }
              assertThat(peer.connected())
                  .isEqualTo(peer.rank() == 2 ? List.of() : List.of(1 - peer.rank()));
            });
  }

  @Test
  void aSmallAllReduceCostsOneSendAndAFewReceives() {
    Map<String, Integer> calls = new HashMap<>();
    Function<String, Overlay.Replacement> counted =
        name ->
            (original, given) -> {
              calls.merge(name, 1, Integer::sum);
              return original.call(given);
            };
    var job = new SimulatedRanks(2, 0);
    job.wrapper =
        (rank, platform) ->
            rank == 1
                ? platform
                : Overlay.ofPart(
                    platform,
                    Sockets.class,
                    platform.sockets(),
                    Map.of("send", counted.apply("send"), "receive", counted.apply("receive")));
    job.succeed(
        peer -> {
          Buffer buffer = peer.comm().allocate(64);
          StandardJob.allReduce(peer.comm(), buffer, 0);
          if (peer.rank() == 0) {
            calls.clear();
          }
          for (int round = 0; round < 100; round++) {
            StandardJob.allReduce(peer.comm(), buffer, 0);
          }
          if (peer.rank() == 0) {
            assertThat(calls.get("send")).isBetween(100, 105);
            assertThat(calls.get("receive")).isBetween(50, 300);
          }
        });
  }

  @Test
  void aRingOfManyHostsNeedsFewConnectionsOnEach() {
    int hosts = 48;
    var job = new SimulatedRanks(hosts, 0);
    job.succeed(
        peer -> {
          List<Integer> beside =
              List.of((peer.rank() + 1) % hosts, (peer.rank() + hosts - 1) % hosts);
          peer.exchange(beside, beside, 16);
          assertThat(peer.connected()).containsExactlyInAnyOrderElementsOf(beside);
        });
    assertThat(job.simulation.network().mostConnections(43)).isLessThanOrEqualTo(16);
  }

  @ParameterizedTest
  @CsvSource({"16,20", "20,16", "300000,16", "16,300000", "0,9000"})
  void aTransferThatDiffersIsAMismatch(int sent, int expected) {
    var job = new SimulatedRanks(2, 0);
    assertThat(job.stories(peer -> disagree(peer, sent, expected)).get(1))
        .startsWith("RANK_MISMATCH");
    assertThat(job.failure(1).getMessage()).contains("" + sent, "" + expected);
  }

  @Test
  void bothEndsOfAResetNameTheSameRank() {
    var job = new SimulatedRanks(2, 0);
    job.simulation.after(Duration.ofMillis(100), () -> job.simulation.network().reset(0, 1));
    List<String> stories =
        job.stories(
            peer -> {
              peer.swap(8);
              peer.sleep(200);
              peer.swap(8);
            });
    assertThat(stories).containsOnly("REMOTE_ERROR@1");
    assertThat(job.millis()).isLessThan(3000);
    assertThat(job.failure(0)).hasMessageContaining("rank 1 cannot be reached");
  }

  @Test
  void aBrokenConnectionGivesWayToTheTrueStory() {
    var job = new SimulatedRanks(3, 0);
    List<String> stories =
        job.stories(
            peer -> {
              peer.swap(1);
              if (peer.rank() == 2) {
                peer.sleep(100);
                peer.comm().abort();
              } else {
                peer.receive(peer.rank() + 1, 8);
              }
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@2", "REMOTE_ERROR@2", "SUCCESS");
  }

  @ParameterizedTest
  @CsvSource({
    "abort,INVALID_USAGE@0,100,130",
    "interrupt,INVALID_USAGE@0,0,10",
    "none,TIMEOUT@1,20000,22000"
  })
  void anAbortAnInterruptAndTheTimeOutEachEndAWait(String how, String story, long from, long to) {
    var job = new SimulatedRanks(2, 0);
    long[] waited = new long[1];
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 1) {
                peer.sleep(30_000);
                return;
              } else if (how.equals("abort")) {
                peer.later(100, peer.comm()::abort);
              } else if (how.equals("interrupt")) {
                Thread.currentThread().interrupt();
              }
              long start = job.millis();
              try {
                peer.swap(1);
              } finally {
                waited[0] = job.millis() - start;
              }
            });
    assertThat(stories.getFirst()).isEqualTo(story);
    assertThat(waited[0]).isBetween(from, to);
  }

  @Test
  void aSlowTransferOutlastsTheTimeOutAndARepairedPartition() {
    var job = new SimulatedRanks(2, 0).within(4);
    SimulatedNetwork network = job.simulation.network();
    job.simulation.after(Duration.ofMillis(100), () -> network.delay(Duration.ofMillis(200)));
    job.simulation.after(Duration.ofMillis(2100), () -> network.partition(Set.of(0)));
    job.simulation.after(Duration.ofMillis(2700), network::repair);
    job.succeed(
        peer -> {
          peer.sleep(100);
          peer.swap(12 << 20);
          assertThat(job.millis()).isGreaterThan(5000);
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 36, 100_000})
  void strangersDoNoHarmAndAreToldNothing(int noise) {
    var job = new SimulatedRanks(2, noise);
    List<Endpoint.Inet> data = new ArrayList<>();
    SimulatedProcess stranger = job.simulation.newProcess(9, "stranger", Map.of(), 0);
    stranger.start(
        "main",
        () -> {
          Platform platform = stranger.platform();
          platform.tasks().sleep(100_000_000);
          List<Integer> sockets = new ArrayList<>();
          for (int i = 0; i < 40; i++) {
            sockets.add(platform.sockets().createTcp(false));
            platform.sockets().connect(sockets.getLast(), data.getFirst());
            platform.tasks().sleep(1_000_000);
            platform.sockets().send(sockets.getLast(), ByteBuffer.allocate(noise), Sockets.NONE);
          }
          platform.tasks().sleep(1_000_000_000);
          for (int socket : sockets) {
            try {
              assertThat(platform.sockets().receive(socket, ByteBuffer.allocate(1)).bytes())
                  .isNegative();
            } catch (PlatformException e) {
              assertThat(e.is(Errno.ECONNRESET)).isTrue();
            }
            platform.descriptors().close(socket);
          }
        });
    job.succeed(
        peer -> {
          if (peer.rank() == 0) {
            peer.sleep(300);
            peer.send(1, 100);
          } else {
            List<Endpoint.Inet> before = job.simulation.network().listeners(1);
            peer.later(
                10,
                () -> {
                  data.addAll(job.simulation.network().listeners(1));
                  data.removeAll(before);
                });
            peer.receive(0, 100);
          }
          peer.sleep(2000);
        });
    assertThat(job.simulation.network().mostConnections(1)).isLessThanOrEqualTo(24);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "          | 10.0.0.1  | 10.0.0.2",
        "          | [fd00::1] | fd00::2",
        "eth       | [fd00::1] | fd00::2",
        "=eth0     | 10.0.0.1  | 10.0.0.2",
        "^lo,docker| 10.0.0.1  | 10.0.0.2",
        "ib, l     | 10.0.0.1  | 127.0.0.1",
        "^=eth0    | 10.0.0.1  | 127.0.0.1",
        "^=eth     | 10.0.0.1  | 10.0.0.2",
        "lo,eth    | 10.0.0.1  | 10.0.0.2"
      })
  void theInterfaceFollowsTheVariableAndThenTheWayToTheRoot(String names, String root, String ip) {
    var job = new SimulatedRanks(2, 0);
    job.root = root + ":29400";
    job.environment =
        rank -> names == null || rank == 0 ? Map.of() : Map.of("NCCL_SOCKET_IFNAME", names);
    job.ranks.options = job.ranks.options.debug(DebugLevel.INFO);
    List<String> stories = job.stories(peer -> peer.swap(8));
    assertThat(job.report.log())
        .anyMatch(
            line -> line.process().equals("rank 1") && line.message().endsWith("TCP at " + ip));
    assertThat(stories.getFirst()).isEqualTo(ip.startsWith("127") ? "REMOTE_ERROR@1" : "SUCCESS");
  }

  @Test
  void aVariableThatMatchesNothingNamesTheInterfaces() {
    var job = new SimulatedRanks(2, 0);
    job.environment = rank -> rank == 0 ? Map.of("NCCL_SOCKET_IFNAME", "=eth") : Map.of();
    assertThat(job.stories(_ -> {}).getFirst()).isEqualTo("INVALID_USAGE@0");
    assertThat(job.failure(0))
        .hasMessageContaining("NCCL_SOCKET_IFNAME==eth matches no interface")
        .hasMessageContaining("[lo, eth0]");
  }

  static void disagree(Ranks.Peer peer, int sent, int expected) {
    if (peer.rank() == 0) {
      peer.send(1, sent);
    } else {
      peer.receive(0, expected);
    }
  }
}
