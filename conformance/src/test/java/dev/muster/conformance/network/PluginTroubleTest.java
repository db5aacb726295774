package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DebugLevel;
import dev.muster.Options;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What counts as progress through a plugin, and what becomes of its errors. */
class PluginTroubleTest {
  private static SimulatedRanks job(ScriptedPlugin plugin) {
    return new SimulatedRanks(2, 0, plugin).within(1);
  }

  @ParameterizedTest
  @CsvSource({"4,true", "4,false", "5,true", "5,false"})
  void aPeerThatNeverConnectsIsATimeOut(int version, boolean sending) {
    var job = job(ScriptedPlugin.version(version));
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 1) {
                peer.sleep(5000);
              } else if (sending) {
                peer.send(1, 8);
              } else {
                peer.receive(1, 8);
              }
            });
    assertThat(stories.getFirst()).isEqualTo("TIMEOUT@1");
    assertThat(job.ranks.refusals).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "receive", "accept"})
  void aPluginThatAlwaysRefusesIsATimeOut(String call) {
    var job =
        job(ScriptedPlugin.version(6))
            .replacing(List.of(0, 1), NetPlugin.class, call, (_, _) -> OptionalLong.empty());
    assertThat(job.stories(peer -> peer.swap(8))).allMatch(story -> story.startsWith("TIMEOUT"));
  }

  @ParameterizedTest
  @CsvSource({"collNetIallreduce,6", "netTest,0"})
  void aSlowPluginOutlastsTheTimeOut(String slow, int collNet) {
    var job =
        job(
            ScriptedPlugin.version(6)
                .withCollNet(collNet)
                .withScript(
                    (call, platform) ->
                        Interrupts.sleep(platform.tasks(), call.equals(slow) ? 50_000_000 : 0)));
    job.succeed(
        peer -> {
          peer.sum(2 << 20);
          assertThat(job.millis()).isGreaterThan(1500);
        });
  }

  @Test
  void aRefusedCloseIsReported() {
    var job =
        job(ScriptedPlugin.version(6))
            .replacing(
                List.of(0, 1),
                NetPlugin.class,
                "closeSend",
                (original, given) -> {
                  original.call(given);
                  throw new PlatformException("netCloseSend", NetError.SYSTEM_ERROR);
                });
    assertThat(job.stories(peer -> peer.swap(8))).containsOnly("SUCCESS");
    assertThat(job.ranks.refusals).hasSize(2).allMatch(text -> text.contains("netCloseSend"));
  }

  @Test
  void aPluginsErrorGivesWayToTheTrueStory() {
    var job =
        new SimulatedRanks(3, 0, ScriptedPlugin.version(6))
            .replacing(
                List.of(0, 1),
                NetPlugin.class,
                "listen",
                (_, _) -> {
                  throw new PlatformException("netListen", NetError.SYSTEM_ERROR);
                });
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 2) {
                peer.sleep(300);
                peer.comm().abort();
              } else {
                peer.swap(8);
              }
            });
    assertThat(stories).containsExactly("REMOTE_ERROR@2", "REMOTE_ERROR@2", "SUCCESS");
  }

  @Test
  void aMessageOfTheWrongSizeIsThePluginsFault() {
    var job =
        job(ScriptedPlugin.version(6))
            .replacing(
                List.of(1),
                NetPlugin.class,
                "test",
                (original, given) ->
                    ((OptionalInt) original.call(given))
                        .stream().map(size -> size - 1).findFirst());
    assertThat(job.stories(peer -> peer.swap(8)).get(1)).isEqualTo("SYSTEM_ERROR@1");
    assertThat(job.failure(1)).hasMessageContaining("the network delivered");
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 6})
  void aRankListensOnlyOnceItNeedsAPeerAndUntilThatHasConnected(int version) {
    List<String> calls = new ArrayList<>();
    job(ScriptedPlugin.version(version).withScript((call, _) -> calls.add(call)))
        .succeed(
            peer -> {
              assertThat(calls).doesNotContain("netListen");
              peer.comm().barrier();
              peer.swap(20_000);
              peer.comm().barrier();
              // Data and offers each travel both ways.
              assertThat(calls).filteredOn("netListen"::equals).hasSize(4);
              assertThat(calls).filteredOn("netCloseListen"::equals).hasSize(4);
            });
  }

  @ParameterizedTest
  @CsvSource({"0,", "1,INFO", "2,WARNING", "3,INFO", "5,"})
  void whatAPluginLogsIsPassedOnAtItsLevel(int level, System.Logger.Level expected) {
    var job =
        job(ScriptedPlugin.version(6))
            .replacing(
                List.of(0),
                NetPlugin.class,
                "init",
                (original, given) -> {
                  ((Plugin.Logger) given[0]).log(level, "net.c", 1, "hello");
                  return original.call(given);
                });
    job.ranks.options = Options.defaults().debug(DebugLevel.INFO);
    assertThat(job.succeed(_ -> {}).log())
        .filteredOn(line -> line.message().contains("hello"))
        .extracting(Report.LogLine::level)
        .isEqualTo(expected == null ? List.of() : List.of(expected));
  }

  @Test
  void whyANetworkWasPassedOverIsLogged() {
    var job = job(ScriptedPlugin.version(6).withDevices(0, false));
    job.ranks.options = Options.defaults().debug(DebugLevel.INFO);
    assertThat(job.succeed(_ -> {}).log().toString()).contains("the plugin found no device");
  }

  @ParameterizedTest
  @CsvSource({"127,SUCCESS", "128,SYSTEM_ERROR"})
  void aJavaNetworksHandleHasALimit(int bytes, String story) {
    var job = new SimulatedRanks(2, builder -> builder.network(() -> new Padded(bytes)));
    job.environment = rank -> Map.of("JAVA_NETWORK_IP", "10.0.0." + (rank + 1));
    assertThat(job.stories(peer -> peer.swap(8))).anyMatch(each -> each.startsWith(story));
    assertThat(job.ranks.failures.values())
        .allSatisfy(e -> assertThat(e.getMessage()).contains("InJava's listen", "longer than 127"));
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
