package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DataType;
import dev.muster.DebugLevel;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.network.Piece;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugins;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What counts as progress through a plugin, and what becomes of its errors. */
class PluginTroubleTest {
  private static final long MILLI = 1_000_000;

  private final Map<Integer, byte[]> facts = new HashMap<>();

  private static SimulatedPeers job(ScriptedPlugin plugin) {
    var job = new SimulatedPeers(2, builder -> builder.plugin("libnccl-net.so", plugin));
    job.peers.options = Options.defaults().timeout(Duration.ofSeconds(1));
    return job;
  }

  private static ScriptedPlugin failingAt(String failing, int version) {
    return ScriptedPlugin.version(version)
        .withScript(
            (call, platform) -> {
              if (call.equals(failing)) {
                throw new PlatformException(call, NetError.SYSTEM_ERROR);
              }
            });
  }

  @ParameterizedTest
  @CsvSource({"4,true", "4,false", "5,true", "5,false"})
  void aPeerThatNeverConnectsIsATimeOut(int version, boolean sending) {
    var job = job(ScriptedPlugin.version(version));
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 0) {
                List<Piece> one = List.of(peer.in(1, 8, 0));
                peer.transport().exchange(sending ? one : List.of(), sending ? List.of() : one);
              }
            });
    assertThat(stories.getFirst()).startsWith("TIMEOUT");
    assertThat(job.peers.refusals).isEmpty();
  }

  @Test
  void aPluginThatAlwaysRefusesIsATimeOut() {
    assertThat(
            job(ScriptedPlugin.version(6).withRefusals(Integer.MAX_VALUE))
                .stories(peer -> peer.swap(peer.others(), 8)))
        .allMatch(story -> story.startsWith("TIMEOUT"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"collNetIallreduce", "netTest"})
  void aSlowPluginOutlastsTheTimeOut(String slow) {
    var job =
        job(
            ScriptedPlugin.version(6)
                .withCollNet(6)
                .withScript(
                    (call, platform) ->
                        Interrupts.sleep(platform.tasks(), call.equals(slow) ? 100 * MILLI : 0)));
    job.succeed(
        peer -> {
          peer.agree(facts);
          peer.sumInNetwork(14 << 16);
        });
    assertThat(job.simulation.nanoTime()).isGreaterThan(1000 * MILLI);
  }

  @Test
  void aCollNetThatNeverAnswersIsATimeOut() {
    var job = job(ScriptedPlugin.version(6).withCollNet(6));
    job.wrapper = (_, platform) -> withCollNet(platform, "test", (_, _) -> OptionalInt.empty());
    assertThat(job.stories(peer -> peer.sumInNetwork(4)))
        .allMatch(story -> story.startsWith("TIMEOUT"));
  }

  @Test
  void aCollNetThatAlwaysRefusesIsATimeOut() {
    var job = job(ScriptedPlugin.version(6).withCollNet(6));
    job.wrapper =
        (_, platform) -> withCollNet(platform, "allReduce", (_, _) -> OptionalLong.empty());
    assertThat(job.stories(peer -> peer.sumInNetwork(4)))
        .allMatch(story -> story.startsWith("TIMEOUT"));
  }

  @ParameterizedTest
  @CsvSource({"0,0,INT8,SUM", "7,2,FLOAT32,MAX", "9,3,BFLOAT16,MIN", "2,1,INT32,PRODUCT"})
  void onlyTheReductionThatCollNetSupportsIsOffered(
      int type, int op, DataType asType, ReduceOp asOp) {
    Set<String> asked = new HashSet<>();
    var job = job(ScriptedPlugin.version(6).withCollNet(6));
    job.wrapper =
        (_, platform) ->
            withCollNet(
                platform,
                "supports",
                (_, given) -> {
                  asked.add(given[0] + " " + given[1]);
                  if ((int) given[0] == 5) {
                    throw new PlatformException("collNetReduceSupport", NetError.INVALID_ARGUMENT);
                  }
                  return (int) given[0] == type && (int) given[1] == op;
                });
    job.succeed(
        peer -> {
          for (DataType each : DataType.values()) {
            for (ReduceOp how : ReduceOp.values()) {
              assertThat(peer.transport().offersAllReduce(each, how))
                  .isEqualTo(each == asType && how == asOp);
            }
          }
        });
    assertThat(asked).as("NCCL's ten types and four operations").hasSize(40);
  }

  @Test
  void aRefusedCloseIsReported() {
    var job = job(ScriptedPlugin.version(6));
    job.wrapper =
        (_, platform) ->
            withTable(
                platform,
                "net",
                NetPlugin.class,
                "closeSend",
                (original, given) -> {
                  original.call(given);
                  throw new PlatformException("netCloseSend", NetError.SYSTEM_ERROR);
                });
    assertThat(job.stories(peer -> peer.swap(peer.others(), 8))).containsOnly("SUCCESS");
    assertThat(job.peers.refusals).hasSize(2).allMatch(text -> text.contains("netCloseSend"));
  }

  @Test
  void aPluginsErrorGivesWayToTheTrueStory() {
    List<String> stories =
        job(failingAt("netListen", 6))
            .stories(
                peer -> {
                  SocketNetworkTest.later(
                      peer, 300, () -> peer.job().fail(Failures.death(7, "testing")));
                  peer.swap(peer.others(), 8);
                });
    assertThat(stories).containsOnly("REMOTE_ERROR@7");
  }

  @Test
  void aPluginsErrorSaysHowToDoWithoutIt() {
    var job = job(failingAt("netListen", 6));
    assertThat(job.stories(peer -> peer.swap(peer.others(), 8)))
        .containsExactly("SYSTEM_ERROR@0", "SYSTEM_ERROR@1");
    assertThat(job.peers.failures.get(0))
        .hasMessageContaining("it gave no warning")
        .hasMessageContaining("NCCL_NET=Socket");
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 6})
  void onlyAReceiverListensAndOnlyUntilItIsConnected(int version) {
    List<String> calls = new ArrayList<>();
    var job =
        job(
            ScriptedPlugin.version(version)
                .withScript(
                    (call, platform) ->
                        calls.add(platform.self().environment("ROLE").orElseThrow() + " " + call)));
    job.environment = rank -> Map.of("ROLE", rank == 0 ? "sender" : "receiver");
    job.succeed(
        peer -> {
          if (peer.rank() == 0) {
            peer.transport().exchange(List.of(peer.out(1, 20_000, 0)), List.of());
          } else {
            Piece piece = peer.in(0, 20_000, 0);
            peer.transport().exchange(List.of(), List.of(piece));
            peer.check(piece);
            assertThat(calls).containsOnlyOnce("receiver netListen", "receiver netCloseListen");
          }
        });
    assertThat(calls)
        .contains("sender netConnect")
        .doesNotContain("sender netListen", "receiver netIsend");
  }

  @ParameterizedTest
  @CsvSource({"0,", "1,INFO", "2,WARNING", "3,INFO", "5,"})
  void whatAPluginLogsIsPassedOnAtItsLevel(int level, System.Logger.Level expected) {
    assertThat(logOf(level, DebugLevel.INFO).log())
        .filteredOn(line -> line.message().contains("hello"))
        .extracting(Report.LogLine::level)
        .isEqualTo(expected == null ? List.of() : List.of(expected));
  }

  @Test
  void whyANetworkWasPassedOverIsLogged() {
    var job = job(ScriptedPlugin.version(6).withDevices(0, false));
    job.peers.options = Options.defaults().debug(DebugLevel.INFO);
    assertThat(job.succeed(_ -> {}).log().toString()).contains("the plugin found no device");
  }

  @ParameterizedTest
  @CsvSource({"127,SUCCESS", "128,SYSTEM_ERROR@0"})
  void aJavaNetworksHandleHasALimit(int bytes, String story) {
    var job = new SimulatedPeers(2, builder -> builder.network(() -> new Padded(bytes)));
    job.environment = rank -> Map.of("JAVA_NETWORK_IP", "10.0.0." + (rank + 1));
    assertThat(job.stories(peer -> peer.swap(peer.others(), 8)).getFirst()).isEqualTo(story);
    assertThat(job.peers.failures.values())
        .allSatisfy(
            e ->
                assertThat(e)
                    .hasMessageContaining("InJava's listen")
                    .hasMessageContaining("longer than 127"));
  }

  private static Report logOf(int level, DebugLevel debug) {
    var job =
        new SimulatedPeers(
            1, builder -> builder.plugin("libnccl-net.so", ScriptedPlugin.version(6)));
    job.peers.options = Options.defaults().debug(debug);
    job.wrapper =
        (_, platform) ->
            withTable(
                platform,
                "net",
                NetPlugin.class,
                "init",
                (original, given) -> {
                  ((Plugin.Logger) given[0]).log(level, "net.c", 1, "hello");
                  return original.call(given);
                });
    return job.succeed(_ -> {});
  }

  private static Platform withCollNet(Platform platform, String method, Overlay.Replacement with) {
    return withTable(platform, "collNet", CollNetPlugin.class, method, with);
  }

  private static <T> Platform withTable(
      Platform platform, String table, Class<T> type, String method, Overlay.Replacement with) {
    Overlay.Replacement find =
        (original, given) ->
            ((Optional<?>) original.call(given))
                .map(found -> Overlay.of(type, type.cast(found), Map.of(method, with)));
    return Overlay.ofPart(platform, Plugins.class, platform.plugins(), Map.of(table, find));
  }

  /** A network whose handles are of a given length. */
  private static final class Padded extends TcpInJava {
    private final int bytes;

    Padded(int bytes) {
      this.bytes = bytes;
    }

    @Override
    public Listener listen() {
      Listener listener = super.listen();
      return Overlay.of(
          Listener.class,
          listener,
          Map.of("handle", (original, _) -> Arrays.copyOf((byte[]) original.call(), bytes)));
    }

    @Override
    public Sender connect(byte[] handle) {
      return super.connect(
          new String(handle, StandardCharsets.UTF_8).trim().getBytes(StandardCharsets.UTF_8));
    }
  }
}
