package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.core.network.Piece;
import dev.muster.core.support.Failures;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import dev.muster.platform.Tasks;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SocketNetworkTest {
  static final int[] SIZES = {0, 1, 8191, 8192, 8193, 0, 1_300_001, 5};

  @ParameterizedTest
  @ValueSource(longs = {0, 1, 2})
  void everyPairSwapsEverySizeAtOnceAndAgain(long seed) {
    var job = new SimulatedPeers(3, seed);
    job.succeed(
        peer -> {
          assertThat(peer.transport().name()).isEqualTo("Socket");
          assertThat(peer.transport().connected()).isEmpty();
          peer.swap(peer.others(), SIZES);
          assertThat(job.simulation.network().listeners(peer.rank())).isEmpty();
          peer.swap(peer.others(), 9000, 4);
          assertThat(peer.transport().connected()).isEqualTo(peer.others());
        });
    assertThat(job.simulation.network().mostConnections(1)).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aConnectionIsMadeForOneDirectionAlone(int sender) {
    new SimulatedPeers(3, 0)
        .succeed(
            peer -> {
              if (peer.rank() == sender) {
                peer.transport().exchange(List.of(peer.out(1 - sender, 100, 0)), List.of());
              } else if (peer.rank() != 2) {
                Piece piece = peer.in(sender, 100, 0);
                peer.transport().exchange(List.of(), List.of(piece));
                peer.check(piece);
              }
              assertThat(peer.transport().connected())
                  .isEqualTo(peer.rank() == 2 ? List.of() : List.of(1 - peer.rank()));
            });
  }

  @Test
  void aSmallExchangeCostsAFewCalls() {
    long[] calls = new long[2];
    for (int i = 0; i < 2; i++) {
      int rounds = 1 + 100 * i;
      calls[i] =
          new SimulatedPeers(2, 0)
              .succeed(
                  peer -> {
                    List<Piece> out = List.of(peer.out(1 - peer.rank(), 64, 0));
                    List<Piece> in = List.of(peer.in(1 - peer.rank(), 64, 0));
                    for (int round = 0; round < rounds; round++) {
                      peer.transport().exchange(out, in);
                    }
                  })
              .calls();
    }
    assertThat((calls[1] - calls[0]) / 200.0).isBetween(2.0, 6.0);
  }

  @Test
  void aRingOf512HostsNeedsTwoConnectionsOnEach() {
    var job = new SimulatedPeers(512, 0);
    Report report =
        job.succeed(
            peer -> peer.swap(List.of((peer.rank() + 1) % 512, (peer.rank() + 511) % 512), 16));
    assertThat(job.simulation.network().mostConnections(300)).isEqualTo(2);
    assertThat(report.calls()).isLessThan(512 * 150);
  }

  @ParameterizedTest
  @CsvSource({
    "16,16,1,differ in the operation",
    "16,20,0,sent 16 bytes where rank 1 expected 20",
    "20,16,0,sent 20 bytes",
    "9000,16,0,sent 9000 bytes",
    "0,9000,0,sent 0 bytes"
  })
  void aPieceThatDiffersIsAMismatch(int sent, int expected, int signature, String words) {
    var job = new SimulatedPeers(2, 0);
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 0) {
                peer.transport().exchange(List.of(peer.out(1, sent, 0)), List.of());
              } else {
                peer.transport().exchange(List.of(), List.of(peer.in(0, expected, signature)));
              }
            });
    assertThat(stories.get(1)).isEqualTo("RANK_MISMATCH");
    assertThat(job.peers.failures.get(1)).hasMessageContaining(words);
  }

  @Test
  void aResetBlamesThePeerOnlyAfterASecond() {
    var job = new SimulatedPeers(2, 0);
    job.simulation.after(Duration.ofMillis(100), () -> job.simulation.network().reset(0, 1));
    assertThat(job.stories(SocketNetworkTest::waitForWhatNeverComes))
        .containsExactly("REMOTE_ERROR@1", "REMOTE_ERROR@0");
    assertThat(job.simulation.nanoTime()).isBetween(1_100_000_000L, 1_200_000_000L);
    assertThat(job.peers.failures.get(0))
        .hasMessageContaining("rank 1 cannot be reached from rank 0")
        .hasMessageContaining("ECONNRESET");
  }

  @Test
  void aBrokenConnectionGivesWayToTheTrueStory() {
    var job = new SimulatedPeers(2, 0);
    List<String> stories =
        job.stories(
            peer -> {
              peer.swap(peer.others(), 1);
              if (peer.rank() == 0) {
                later(peer, 300, () -> peer.job().fail(Failures.death(7, "testing")));
                peer.swap(peer.others(), 1);
              }
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@7", "SUCCESS");
  }

  @Test
  void theJobsFailureAnInterruptAndTheTimeOutEachEndAWait() {
    var job = new SimulatedPeers(3, 0);
    long[] ended = new long[3];
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 0) {
                later(peer, 100, () -> peer.job().fail(Failures.death(7, "testing")));
              } else if (peer.rank() == 1) {
                Thread.currentThread().interrupt();
              }
              try {
                peer.swap(List.of(9), 1);
              } finally {
                ended[peer.rank()] = job.simulation.nanoTime() / 1_000_000;
              }
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@7", "INVALID_USAGE@1", "TIMEOUT@2");
    assertThat(ended[0]).isBetween(100L, 130L);
    assertThat(ended[1]).isLessThan(10);
    assertThat(ended[2]).isBetween(20_000L, 22_000L);
  }

  @Test
  void aSlowTransferOutlastsTheTimeOutAndARepairedPartition() {
    var job = new SimulatedPeers(2, 0);
    job.peers.options = Options.defaults().timeout(Duration.ofSeconds(1));
    job.simulation.network().delay(Duration.ofMillis(200));
    job.simulation.after(
        Duration.ofMillis(1100), () -> job.simulation.network().partition(Set.of(0)));
    job.simulation.after(Duration.ofMillis(1700), () -> job.simulation.network().repair());
    job.succeed(peer -> peer.swap(peer.others(), 6 << 20));
    assertThat(job.simulation.nanoTime()).isGreaterThan(2_000_000_000L);
  }

  @Test
  void aCallerWithAnotherSecretIsNotLetIn() {
    var job = new SimulatedPeers(2, 0);
    job.peers.secret = rank -> "secret " + rank;
    assertThat(job.stories(peer -> peer.swap(peer.others(), 8)))
        .containsExactly("REMOTE_ERROR@1", "TIMEOUT@1");
    assertThat(job.simulation.network().bytesSent(1)).isZero();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 36, 100_000})
  void strangersDoNoHarm(int noise) {
    var job = new SimulatedPeers(2, noise);
    SimulatedProcess stranger = job.simulation.newProcess(9, "stranger", Map.of(), 0);
    stranger.start(
        "main",
        () -> {
          Platform platform = stranger.platform();
          platform.tasks().sleep(10_000_000);
          Endpoint at = job.simulation.network().listeners(1).getFirst();
          List<Integer> sockets = new ArrayList<>();
          for (int i = 0; i < 40; i++) {
            int socket = platform.sockets().createTcp(false);
            sockets.add(socket);
            platform.sockets().connect(socket, at);
            platform.tasks().sleep(1_000_000);
            platform.sockets().send(socket, ByteBuffer.allocate(noise), Sockets.NONE);
          }
          platform.tasks().sleep(1_000_000_000);
          sockets.forEach(platform.descriptors()::close);
        });
    job.succeed(
        peer -> {
          if (peer.rank() == 0) {
            peer.job().platform().tasks().sleep(200_000_000);
          }
          peer.swap(peer.others(), 100);
        });
    assertThat(job.simulation.network().mostConnections(1)).isLessThanOrEqualTo(18);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "          |           | 10.0.0.2",
        "          | fd00::2   | fd00::2",
        "eth       | fd00::2   | fd00::2",
        "eth       | ::1       | fd00::2",
        "=eth0     | 127.0.0.1 | 10.0.0.2",
        "^lo,docker| 127.0.0.1 | 10.0.0.2",
        "ib, l     | 10.0.0.2  | 127.0.0.1",
        "^=eth0    | 10.0.0.2  | 127.0.0.1",
        "^=eth     |           | 10.0.0.2",
        "lo,eth    | 127.0.0.1 | 127.0.0.1"
      })
  void theInterfaceFollowsTheVariableAndThenTheWayToTheRoot(String names, String usual, String ip) {
    var job = new SimulatedPeers(2, 0);
    job.environment = _ -> names == null ? Map.of() : Map.of("NCCL_SOCKET_IFNAME", names);
    job.peers.usualIp = rank -> Optional.ofNullable(rank == 1 ? usual : null);
    List<String> seen = new ArrayList<>();
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 0) {
                peer.job().platform().tasks().sleep(10_000_000);
                seen.add(job.simulation.network().listeners(1).getFirst().ip());
              }
              peer.swap(peer.others(), 8);
            });
    assertThat(seen).containsExactly(ip);
    assertThat(stories.getFirst()).isEqualTo(ip.startsWith("127") ? "REMOTE_ERROR@1" : "SUCCESS");
  }

  @Test
  void aVariableThatMatchesNothingNamesTheInterfaces() {
    var job = new SimulatedPeers(1, 0);
    job.environment = _ -> Map.of("NCCL_SOCKET_IFNAME", "=eth");
    assertThat(job.stories(_ -> {})).containsExactly("INVALID_USAGE@0");
    assertThat(job.peers.failures.get(0))
        .hasMessageContaining("NCCL_SOCKET_IFNAME==eth matches no interface")
        .hasMessageContaining("[lo, eth0]");
  }

  private static void waitForWhatNeverComes(Peers.Peer peer) {
    peer.transport().exchange(List.of(), List.of(peer.in(1 - peer.rank(), 8, 0)));
  }

  static void later(Peers.Peer peer, long millis, Runnable action) {
    Tasks tasks = peer.job().platform().tasks();
    tasks.start(
        "later",
        () -> {
          dev.muster.core.support.Interrupts.sleep(tasks, millis * 1_000_000);
          action.run();
        });
  }
}
