package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.NetError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When a plugin's CollNet reduces, and how a job goes on where it cannot. */
class CollNetTest {
  private static final List<Integer> BOTH = List.of(0, 1);

  private final List<String> calls = new ArrayList<>();
  private final ScriptedPlugin plugin =
      ScriptedPlugin.version(6).withCollNet(6).withScript((call, _) -> calls.add(call));

  @ParameterizedTest
  @CsvSource({"4,6,0", "6,4,2", "5,5,0", "12,12,1"})
  void n13_itSums(int version, int collNet, int refusals) {
    ScriptedPlugin scripted =
        ScriptedPlugin.version(version)
            .withCollNet(collNet)
            .withRefusals(refusals)
            .withScript((call, _) -> calls.add(call));
    new SimulatedRanks(3, version, scripted)
        .succeed(peer -> IntStream.of(1, 65_536, 600_001).forEach(peer::sum));
    assertThat(calls).contains("collNetIallreduce");
  }

  @Test
  void ranksThatWouldGiveItDifferentCountsDisagree() {
    Ranks.Script script =
        peer -> {
          Communicator comm = peer.comm();
          Buffer buffer = comm.allocate(64);
          comm.allReduce(
              buffer, buffer, 4 + peer.rank(), DataType.INT32, ReduceOp.SUM, comm.stream());
        };
    assertThat(new SimulatedRanks(2, 0, plugin).stories(script))
        .allMatch(story -> story.startsWith("RANK_MISMATCH"));
    assertThat(calls).doesNotContain("collNetIallreduce");
  }

  @Test
  void itIsUsedOnlyIfEveryRankAsksForIt() {
    var job = new SimulatedRanks(2, 0, plugin);
    job.environment = rank -> rank == 0 ? Map.of("NCCL_COLLNET_ENABLE", "1") : Map.of();
    job.succeed(peer -> peer.sum(100));
    assertThat(calls).contains("collNetReduceSupport").doesNotContain("collNetConnect");
  }

  @ParameterizedTest
  @CsvSource({"0,0,INT8,SUM", "7,2,FLOAT32,MAX", "9,3,BFLOAT16,MIN", "2,1,INT32,PRODUCT"})
  void onlyTheReductionThatItSupportsIsGivenToIt(int type, int op, DataType asType, ReduceOp asOp) {
    Set<String> asked = new HashSet<>();
    Overlay.Replacement supports =
        (_, given) -> {
          asked.add(given[0] + " " + given[1]);
          if ((int) given[0] == 5) {
            throw new PlatformException("collNetReduceSupport", NetError.INVALID_ARGUMENT);
          }
          return (int) given[0] == type && (int) given[1] == op;
        };
    Set<String> used = new HashSet<>();
    new SimulatedRanks(2, 0, plugin)
        .replacing(BOTH, CollNetPlugin.class, "supports", supports)
        .replacing(
            BOTH,
            CollNetPlugin.class,
            "allReduce",
            (original, given) -> {
              used.add(given[4] + " " + given[5]);
              // The scripted CollNet can only sum words, which does as well for zeros.
              Plugin.Region data = (Plugin.Region) given[1];
              return original.call(given[0], data, given[2], (int) data.bytes() / 4, 2, 0);
            })
        .succeed(
            peer -> {
              Buffer buffer = peer.comm().allocate(64);
              for (DataType each : List.of(asType, DataType.INT64, DataType.FLOAT64)) {
                for (ReduceOp how :
                    List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX)) {
                  peer.comm().allReduce(buffer, buffer, 4, each, how, peer.comm().stream());
                  boolean expected = each == asType && how == asOp;
                  assertThat(used).isEqualTo(expected ? Set.of(type + " " + op) : Set.of());
                  peer.comm().barrier();
                  used.clear();
                  peer.comm().barrier();
                }
              }
            });
    assertThat(asked).as("NCCL's ten types and four operations").hasSize(40);
  }

  /**
   * NVIDIA's plugin offers CollNet on every fabric, and fails at connect where there is no SHARP.
   */
  @ParameterizedTest
  @CsvSource({"listen,1", "listen,2", "connect,2", "register,1", "register,2"})
  void ifItFailsToConnectTheJobGoesOnWithoutIt(String call, int failingRanks) {
    Report report =
        new SimulatedRanks(2, 0, plugin)
            .replacing(
                BOTH.subList(0, failingRanks),
                CollNetPlugin.class,
                call,
                (_, _) -> {
                  throw new PlatformException(call, NetError.SYSTEM_ERROR);
                })
            .succeed(peer -> peer.sum(100_000));
    assertThat(calls).contains("netIsend").doesNotContain("collNetIallreduce");
    assertThat(report.log().toString())
        .contains("CollNet has failed: " + call, "going on without CollNet");
  }

  @ParameterizedTest
  @CsvSource({"12,false", "60,true"})
  void ifItsConnectBlocksTheJobGoesOnWithoutIt(int seconds, boolean outlastsTheJob) {
    ScriptedPlugin blocking =
        plugin.withScript(
            (call, platform) -> {
              calls.add(call);
              if (call.equals("collNetConnect")) {
                Interrupts.sleep(platform.tasks(), seconds * 1_000_000_000L);
                if (outlastsTheJob) {
                  throw new PlatformException(call, NetError.SYSTEM_ERROR);
                }
              }
            });
    var job = new SimulatedRanks(2, 0, blocking).within(600);
    job.afterwards = (_, platform) -> Interrupts.sleep(platform.tasks(), 70_000_000_000L);
    List<String> stories =
        job.stories(
            peer -> {
              peer.sum(100);
              assertThat(job.millis()).isBetween(10_000L, 11_000L);
              peer.sleep(5000);
              peer.sum(100_000);
            });
    assertThat(stories).containsOnly("SUCCESS");
    assertThat(calls).doesNotContain("collNetIallreduce");
    assertThat(job.ranks.refusals)
        .hasSize(outlastsTheJob ? 2 : 0)
        .allMatch(text -> text.contains("was given up"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"test", "allReduce"})
  void oneThatNeverAnswersOrAlwaysRefusesIsATimeOut(String call) {
    var job =
        new SimulatedRanks(2, 0, plugin)
            .within(1)
            .replacing(
                BOTH,
                CollNetPlugin.class,
                call,
                (_, _) -> call.equals("test") ? OptionalInt.empty() : OptionalLong.empty());
    assertThat(job.stories(peer -> peer.sum(4))).allMatch(story -> story.startsWith("TIMEOUT"));
  }
}
