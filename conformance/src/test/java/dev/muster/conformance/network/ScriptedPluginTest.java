package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.network.Piece;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.NetError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Transports over the simulator's plugins, which hold them to the interface's rules. */
class ScriptedPluginTest {
  static final int[] SIZES = {0, 1, 8192, 8193, 262_144, 0, 2_400_001, 5};

  private final Map<Integer, byte[]> facts = new HashMap<>();

  private static SimulatedPeers job(int size, long seed, ScriptedPlugin plugin) {
    return new SimulatedPeers(size, builder -> builder.seed(seed).plugin("libnccl-net.so", plugin));
  }

  @ParameterizedTest
  @CsvSource({"4,0", "4,2", "5,0", "5,3", "6,1"})
  void n12_everyPairSwapsEverySizeHoweverThePluginBlocksOrRefuses(int version, int refusals) {
    job(3, version + refusals, ScriptedPlugin.version(version).withRefusals(refusals))
        .succeed(
            peer -> {
              assertThat(peer.transport().name()).isEqualTo("Scripted");
              assertThat(peer.transport().description())
                  .isEqualTo("a version " + version + " plugin, on sim0");
              peer.swap(peer.others(), SIZES);
              peer.swap(peer.others(), 9000);
              assertThat(peer.transport().connected()).isEqualTo(peer.others());
              assertThat(peer.transport().offersAllReduce(DataType.FLOAT32, ReduceOp.SUM))
                  .isFalse();
            });
  }

  @Test
  void registeredMemoryIsGivenToThePluginAndTheRestIsCopied() {
    List<String> calls = new ArrayList<>();
    job(2, 0, ScriptedPlugin.version(6).withScript((call, _) -> calls.add(call)))
        .succeed(
            peer -> {
              int other = 1 - peer.rank();
              Piece out = peer.out(other, 700_000, 1);
              Piece in = peer.in(other, 700_000, 1);
              Piece registered = peer.rank() == 0 ? out : in;
              peer.transport().register(registered.address(), registered.bytes());
              peer.transport().register((peer.rank() == 0 ? in : out).address(), 699_999);
              for (int round = 0; round < 2; round++) {
                peer.transport().exchange(List.of(out), List.of(in));
                peer.check(in);
              }
            });
    // The slots of four ends, and the memory at two of them.
    assertThat(calls).filteredOn("netRegMr"::equals).hasSize(6);
  }

  @ParameterizedTest
  @CsvSource({"16,16,1", "16,20,0", "300000,16,0", "16,300000,0"})
  void aPieceThatDiffersIsAMismatch(int sent, int expected, int signature) {
    List<String> stories =
        job(2, 0, ScriptedPlugin.version(5))
            .stories(
                peer -> {
                  if (peer.rank() == 0) {
                    peer.transport().exchange(List.of(peer.out(1, sent, 0)), List.of());
                  } else {
                    peer.transport().exchange(List.of(), List.of(peer.in(0, expected, signature)));
                  }
                });
    assertThat(stories.get(1)).isEqualTo("RANK_MISMATCH");
  }

  @ParameterizedTest
  @CsvSource({"4,6,0", "6,4,2", "5,5,0"})
  void n13_collNetSums(int version, int collNet, int refusals) {
    job(3, version, ScriptedPlugin.version(version).withCollNet(collNet).withRefusals(refusals))
        .succeed(
            peer -> {
              peer.agree(facts);
              assertThat(peer.transport().description()).endsWith("with CollNet");
              assertThat(peer.transport().offersAllReduce(DataType.FLOAT32, ReduceOp.SUM)).isTrue();
              for (int count : new int[] {1, 0, 65_536, 600_001}) {
                peer.sumInNetwork(count);
              }
            });
  }

  @Test
  void ranksThatWouldGiveCollNetDifferentCountsDisagree() {
    assertThat(
            job(2, 0, ScriptedPlugin.version(6).withCollNet(6))
                .stories(peer -> peer.sumInNetwork(4 + peer.rank())))
        .contains("RANK_MISMATCH")
        .doesNotContain("SUCCESS");
  }

  @Test
  void collNetIsUsedOnlyIfEveryRankHasIt() {
    var job =
        new SimulatedPeers(
            2,
            builder ->
                builder
                    .plugin("libnccl-net-0.so", ScriptedPlugin.version(6).withCollNet(6))
                    .plugin("libnccl-net-1.so", ScriptedPlugin.version(6)));
    job.environment = rank -> Map.of("NCCL_NET_PLUGIN", "" + rank, "NCCL_COLLNET_ENABLE", "1");
    job.succeed(
        peer -> {
          peer.agree(facts);
          assertThat(peer.transport().offersAllReduce(DataType.FLOAT32, ReduceOp.SUM)).isFalse();
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"Scripted", "Socket"})
  void ranksThatChoseDifferentNetworksDisagree(String name) {
    var job = job(2, 0, ScriptedPlugin.version(6).withName(name));
    job.environment = rank -> rank == 0 ? Map.of() : Map.of("NCCL_NET_PLUGIN", "none");
    assertThat(job.stories(peer -> peer.agree(facts))).containsOnly("RANK_MISMATCH");
    assertThat(job.peers.failures.get(0))
        .hasMessageContaining(
            "rank 0 chose the network " + name + ", and rank 1 the built-in network Socket");
  }

  @Test
  void ranksTakeEqualDevicesInTurn() {
    job(3, 0, ScriptedPlugin.version(5).withDevices(2, false))
        .succeed(
            peer -> assertThat(peer.transport().description()).endsWith("sim" + peer.rank() % 2));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "netListen",
        "netConnect",
        "netAccept",
        "netRegMr",
        "netIsend",
        "netIrecv",
        "netTest"
      })
  void f25_aPluginThatFailsMidwayLeavesNothing(String failing) {
    for (int version = 4; version <= 5; version++) {
      var job =
          job(
              2,
              version,
              ScriptedPlugin.version(version)
                  .withScript(
                      (call, platform) -> {
                        if (call.equals(failing)
                            && platform.self().environment("FAULTY").isPresent()) {
                          throw new PlatformException(call, NetError.SYSTEM_ERROR);
                        }
                      }));
      job.environment = rank -> rank == 0 ? Map.of("FAULTY", "1") : Map.of();
      List<String> stories = job.stories(peer -> peer.swap(peer.others(), 3_000_000));
      assertThat(stories.get(0)).isEqualTo("SYSTEM_ERROR@0");
      assertThat(stories.get(1)).isNotEqualTo("SUCCESS");
      assertThat(job.peers.failures.get(0))
          .hasMessageContaining(failing + " failed with ncclSystemError");
      assertThat(job.peers.refusals).isEmpty();
    }
  }

  @Test
  void aBlockedAcceptIsReleasedAtClose() {
    var job = job(1, 0, ScriptedPlugin.version(4));
    List<String> stories =
        job.stories(
            peer -> {
              SocketNetworkTest.later(
                  peer, 100, () -> peer.job().fail(Failures.death(9, "testing")));
              peer.transport().exchange(List.of(), List.of(peer.in(9, 8, 0)));
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@9");
    assertThat(job.peers.refusals).isEmpty();
    assertThat(job.simulation.nanoTime()).isLessThan(300_000_000L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"netInit", "netListen", "netIsend", "netTest", "netCloseSend"})
  void aPluginThatBlocksIsGivenUpReportedAndClearedAwayWhenItReturns(String blocking) {
    Set<Platform> blocked = new HashSet<>();
    var job =
        job(
            2,
            0,
            ScriptedPlugin.version(6)
                .withScript(
                    (call, platform) -> {
                      if (call.equals(blocking) && blocked.add(platform)) {
                        Interrupts.sleep(platform.tasks(), 60_000_000_000L);
                      }
                    }));
    long[] closed = new long[2];
    job.afterwards =
        (rank, platform) -> {
          closed[rank] = job.simulation.nanoTime();
          Interrupts.sleep(platform.tasks(), 70_000_000_000L);
        };
    assertThat(job.stories(peer -> peer.swap(peer.others(), 100_000)))
        .isEqualTo(
            blocking.equals("netCloseSend")
                ? List.of("SUCCESS", "SUCCESS")
                : List.of("TIMEOUT@0", "TIMEOUT@1"));
    assertThat(Math.max(closed[0], closed[1])).isLessThan(24_000_000_000L);
    assertThat(job.peers.refusals).hasSize(2).allMatch(text -> text.contains("was given up"));
  }

  @Test
  void aResetIsBlamedOnThePeer() {
    var connected = job(2, 0, ScriptedPlugin.version(5));
    connected.simulation.after(
        Duration.ofMillis(100), () -> connected.simulation.network().reset(0, 1));
    List<String> stories =
        connected.stories(
            peer -> {
              peer.swap(peer.others(), 8);
              peer.transport().exchange(List.of(), List.of(peer.in(1 - peer.rank(), 8, 0)));
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@1", "REMOTE_ERROR@0");
  }

  @Test
  void aNetworkWrittenInJavaCarriesEverySizeAndTellsOfALostPeer() {
    var job = new SimulatedPeers(2, builder -> builder.network(TcpInJava::new));
    job.environment = rank -> Map.of("JAVA_NETWORK_IP", "10.0.0." + (rank + 1));
    List<String> stories =
        job.stories(
            peer -> {
              assertThat(peer.transport().name()).isEqualTo("InJava");
              peer.swap(peer.others(), SIZES);
              if (peer.rank() == 0) {
                peer.transport().exchange(List.of(), List.of(peer.in(1, 8, 0)));
              }
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@1", "SUCCESS");
    assertThat(job.peers.failures.get(0)).hasMessageContaining("EOFException");
  }

  @Test
  void aSeedGivesTheSameRun() {
    Supplier<Report> run =
        () -> job(3, 5, ScriptedPlugin.version(4)).succeed(peer -> peer.swap(peer.others(), 9000));
    assertThat(run.get().traceHash()).isEqualTo(run.get().traceHash());
  }
}
