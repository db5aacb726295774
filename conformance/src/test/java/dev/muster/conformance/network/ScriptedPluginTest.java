package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DebugLevel;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.NetError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs over the simulator's plugins, which hold them to the interface's rules. */
class ScriptedPluginTest {
  @ParameterizedTest
  @CsvSource({"4,0", "4,2", "5,0", "5,3", "6,1", "12,1"})
  void n12_everyPairSwapsEverySizeHoweverThePluginBlocksOrRefuses(int version, int refusals) {
    new SimulatedRanks(
            3, version + refusals, ScriptedPlugin.version(version).withRefusals(refusals))
        .succeed(
            peer -> {
              assertThat(peer.comm().network()).contains("Scripted");
              peer.swap(Ranks.SIZES);
              peer.swap(9000);
              assertThat(peer.connected()).isEqualTo(peer.others());
            });
  }

  @Test
  void memoryIsRegisteredOnceForEachEndOfAConnection() {
    List<String> calls = new ArrayList<>();
    new SimulatedRanks(2, 0, ScriptedPlugin.version(6).withScript((call, _) -> calls.add(call)))
        .succeed(
            peer -> {
              peer.swap(700_000);
              peer.comm().barrier();
              long registrations = calls.stream().filter("netRegMr"::equals).count();
              peer.swap(3_000_000);
              assertThat(calls).filteredOn("netRegMr"::equals).hasSize((int) registrations);
            });
    // Data and offers each travel both ways.
    assertThat(calls).filteredOn("netRegMr"::equals).hasSize(8);
  }

  @ParameterizedTest
  @CsvSource({"16,20", "300000,16", "16,300000"})
  void aTransferThatDiffersIsAMismatch(int sent, int expected) {
    var job = new SimulatedRanks(2, 0, ScriptedPlugin.version(5));
    assertThat(job.stories(peer -> SocketNetworkTest.disagree(peer, sent, expected)).get(1))
        .startsWith("RANK_MISMATCH");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Scripted", "Socket"})
  void ranksThatChoseDifferentNetworksDisagree(String name) {
    var job = new SimulatedRanks(2, 0, ScriptedPlugin.version(6).withName(name));
    job.environment = rank -> rank == 0 ? Map.of() : Map.of("NCCL_NET_PLUGIN", "none");
    assertThat(job.stories(_ -> {})).allMatch(story -> story.startsWith("RANK_MISMATCH"));
    assertThat(job.failure(0).getMessage())
        .contains("the network " + name, "the built-in network Socket");
  }

  @Test
  void ranksTakeEqualDevicesInTurn() {
    var job = new SimulatedRanks(3, 0, ScriptedPlugin.version(5).withDevices(2, false));
    job.ranks.options = job.ranks.options.debug(DebugLevel.INFO);
    assertThat(job.succeed(peer -> peer.swap(8)).log())
        .filteredOn(line -> line.message().contains("a version 5 plugin"))
        .extracting(line -> line.process() + line.message().replaceFirst(".*, on", ""))
        .containsExactlyInAnyOrder("rank 0 sim0", "rank 1 sim1", "rank 2 sim0");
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
  void f25_aPluginThatFailsMidwayLeavesNothingAndSaysHowToDoWithoutIt(String failing) {
    for (int version = 4; version <= 5; version++) {
      ScriptedPlugin plugin =
          ScriptedPlugin.version(version)
              .withScript(
                  (call, platform) -> {
                    if (call.equals(failing) && platform.self().environment("FAULTY").isPresent()) {
                      throw new PlatformException(call, NetError.SYSTEM_ERROR);
                    }
                  });
      var job = new SimulatedRanks(2, version, plugin);
      job.environment = rank -> rank == 0 ? Map.of("FAULTY", "1") : Map.of();
      assertThat(job.stories(peer -> peer.swap(3_000_000)))
          .containsExactly("SYSTEM_ERROR@0", "REMOTE_ERROR@0");
      assertThat(job.failure(0).getMessage())
          .contains(failing + " failed with ncclSystemError", "rank 1")
          .contains("it gave no warning", "NCCL_NET=Socket");
      assertThat(job.ranks.refusals).isEmpty();
    }
  }

  @Test
  void aBlockedAcceptIsReleasedAtClose() {
    var job = new SimulatedRanks(2, 0, ScriptedPlugin.version(4));
    long[] closed = new long[2];
    job.afterwards = (rank, _) -> closed[rank] = job.millis();
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 0) {
                peer.receive(1, 8);
              } else {
                peer.sleep(100);
                peer.comm().abort();
              }
            });
    assertThat(stories.getFirst()).isEqualTo("REMOTE_ERROR@1");
    assertThat(job.ranks.refusals).isEmpty();
    assertThat(closed[0]).isLessThan(1000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"netInit", "netListen", "netIsend", "netTest", "netCloseSend"})
  void aPluginThatBlocksIsGivenUpReportedAndClearedAwayWhenItReturns(String blocking) {
    AtomicBoolean blocked = new AtomicBoolean();
    ScriptedPlugin plugin =
        ScriptedPlugin.version(6)
            .withScript(
                (call, platform) -> {
                  if (call.equals(blocking)
                      && platform.self().environment("FAULTY").isPresent()
                      && !blocked.getAndSet(true)) {
                    Interrupts.sleep(platform.tasks(), 60_000_000_000L);
                  }
                });
    var job = new SimulatedRanks(2, 0, plugin);
    job.environment = rank -> rank == 1 ? Map.of("FAULTY", "1") : Map.of();
    long[] closed = new long[2];
    job.afterwards =
        (rank, platform) -> {
          closed[rank] = job.millis();
          Interrupts.sleep(platform.tasks(), 70_000_000_000L);
        };
    assertThat(job.stories(peer -> IntStream.range(0, 2).forEach(_ -> peer.swap(100_000))))
        .containsOnly(blocking.equals("netCloseSend") ? "SUCCESS" : "TIMEOUT@1");
    assertThat(Math.max(closed[0], closed[1])).isLessThan(24_000);
    // A plugin cannot drop a connect, so the peer's thread may be held up too.
    assertThat(job.ranks.refusals)
        .allMatch(text -> text.contains("was given up"))
        .anyMatch(text -> text.contains("muster-net-1"));
  }

  @Test
  void aNetworkWrittenInJavaCarriesEverySizeAndTellsOfALostPeer() {
    var job = new SimulatedRanks(2, builder -> builder.network(TcpInJava::new));
    job.environment = rank -> Map.of("JAVA_NETWORK_IP", "10.0.0." + (rank + 1));
    List<String> stories =
        job.stories(
            peer -> {
              assertThat(peer.comm().network()).contains("InJava");
              peer.swap(Ranks.SIZES);
              if (peer.rank() == 0) {
                peer.receive(1, 8);
              }
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@1", "SUCCESS");
  }

  @Test
  void aSeedGivesTheSameRun() {
    Supplier<Report> run =
        () -> new SimulatedRanks(3, 5, ScriptedPlugin.version(4)).succeed(peer -> peer.swap(9000));
    assertThat(run.get().traceHash()).isEqualTo(run.get().traceHash());
  }
}
