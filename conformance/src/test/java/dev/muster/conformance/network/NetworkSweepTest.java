package dev.muster.conformance.network;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.Result;
import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugins;
import dev.muster.platform.Resource;
import dev.muster.sim.ScriptedPlugin;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whole communicators over each kind of network, under the fault wrapper and its ledger. */
class NetworkSweepTest {
  private static Scenario over(int version, int collNet) {
    Scenario job = Scenario.of(new StandardJob(256)).options(Options.defaults().forceNetwork(true));
    return version == 0
        ? job
        : job.environment("NCCL_COLLNET_ENABLE", "1")
            .plugin(ScriptedPlugin.version(version).withCollNet(collNet));
  }

  @ParameterizedTest
  @CsvSource({"4,0", "5,0", "6,0", "6,6", "12,11"})
  void anAllReduceOnGpusIsRightThroughEachVersion(int version, int collNet) {
    assertThatRun(over(version, collNet).ranks(3).run()).succeeded().keptEveryPromise();
  }

  @Test
  void aFaultStrikesAPluginsCall() {
    assertThatRun(over(6, 0).run("1:netIsend:1=SYSTEM_ERROR"))
        .keptEveryPromise()
        .blamed(1)
        .said("netIsend failed with ncclSystemError");
  }

  @Test
  void aConnectThatFailsAtALaterTryLeavesNothing() {
    // Whether a connect needs a second try depends on the schedule.
    List<Fault> fault = Fault.parseAll("1:netConnect:2=SYSTEM_ERROR");
    Run run =
        LongStream.range(0, 50)
            .mapToObj(seed -> over(6, 0).cpuRanks().run(Trial.of(seed, fault)))
            .filter(each -> each.missedFaults().isEmpty())
            .findFirst()
            .orElseThrow();
    assertThatRun(run).keptEveryPromise().blamed(1);
    assertThat(run.outcome(1).message()).contains("netConnect failed with ncclSystemError");
  }

  @Test
  void aScriptThatFailsALaterTryLeavesNothing() {
    var tries = new AtomicInteger();
    ScriptedPlugin plugin =
        ScriptedPlugin.version(6)
            .withScript(
                (call, _) -> {
                  if (call.equals("netConnect") && tries.incrementAndGet() == 3) {
                    throw new PlatformException(call, NetError.SYSTEM_ERROR);
                  }
                });
    Run run = over(0, 0).plugin(plugin).cpuRanks().run();
    assertThat(run.outcomes())
        .anyMatch(outcome -> outcome.toString().contains("netConnect failed with ncclSystemError"));
    assertThat(run.outcome(0).culprit()).isPresent().isEqualTo(run.outcome(1).culprit());
    assertThat(run.breaches()).extracting(Breach::kind).doesNotContain(Breach.Kind.LEAK);
  }

  @Test
  void theLedgerListsAPluginsComms() {
    Run run =
        Scenario.of(
                rank -> {
                  Plugins plugins = rank.platform().plugins();
                  NetPlugin net = plugins.net(plugins.load("libnccl-net.so"), 6).orElseThrow();
                  net.init((_, _, _, _) -> {});
                  long handle = rank.platform().memory().mapAnonymous(Plugin.HANDLE_BYTES);
                  net.closeListen(net.listen(0, handle));
                  net.listen(0, handle);
                  rank.platform().memory().unmap(handle, Plugin.HANDLE_BYTES);
                })
            .plugin(ScriptedPlugin.version(6))
            .ranks(1)
            .run();
    assertThat(run.leaks()).extracting(held -> held.resource()).containsExactly(Resource.NET_COMM);
  }

  /** Strikes the first call of each kind, on one rank and the other in turn. */
  @ParameterizedTest
  @CsvSource({"4,0", "6,0", "6,6"})
  void everyCallOfAPluginMayFailOrBlockOrBeTheLast(int version, int collNet) {
    Scenario job = over(version, collNet).cpuRanks();
    List<String> calls =
        job.run(new Trial(0, List.of(), Detail.CALLS)).traceEvents().stream()
            .map(traceEvent -> traceEvent.point())
            .filter(call -> call.startsWith("net") || call.startsWith("collNet"))
            .distinct()
            .toList();
    assertThat(calls).contains("netInit", "netIsend", "netTest", "netCloseSend");
    int seed = 0;
    for (String call : calls) {
      if (call.equals("collNetConnect")) {
        continue;
      }
      List<String> effects = new ArrayList<>(List.of("kill", "interrupt"));
      // Version 4 may wait for a peer in these, so a rank that is slow in one cannot be told apart.
      if (version != 4 || !List.of("netConnect", "netAccept").contains(call)) {
        effects.add("delay:5s");
      }
      NativeCalls.errors(call).forEach(error -> effects.add(error.toString()));
      for (String effect : effects) {
        String fault = seed++ % 2 + ":" + call + ":1=" + effect;
        Run run = job.run(fault);
        assertThat(run.breaches()).as("%s%n%s", fault, run).isEmpty();
      }
    }
  }

  @Test
  void aCollNetThatWaitsForADeadRankCostsItsThreadButNoDeadline() {
    boolean waited = false;
    // Under some schedules rank 0 hears of the death before it calls.
    for (long seed = 0; seed < 10; seed++) {
      Run run =
          over(6, 6).cpuRanks().run(Trial.of(seed, Fault.parseAll("1:collNetConnect:1=kill")));
      assertThatRun(run).failedWith(Result.REMOTE_ERROR, 0);
      assertThat(run.outcome(0).culprit()).hasValue(1);
      assertThat(run.breaches()).extracting(Breach::kind).doesNotContain(Breach.Kind.HANG);
      waited |= run.leaks().stream().anyMatch(held -> held.handle().equals("muster-collnet-0"));
    }
    assertThat(waited).isTrue();
  }
}
