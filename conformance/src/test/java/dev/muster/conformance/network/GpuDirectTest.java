package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.lab.Overlay;
import dev.muster.core.device.PciPlace;
import dev.muster.core.network.GpuDirect;
import dev.muster.core.network.GpuDirectTrial;
import dev.muster.core.network.ib.IbNetwork;
import dev.muster.core.settings.Variables;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugin.Region;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** N8, X18 and X19: which way of GPUDirect is trusted between the first GPU and a device. */
class GpuDirectTest {
  private static final Machine DGX = Machine.preset("dgx-h100");
  private static final Machine NO_DMA_BUF =
      DGX.withGpu(0, gpu -> gpu.withAttribute(DeviceAttribute.DMA_BUF_SUPPORTED, 0));

  private final List<String> notes = new ArrayList<>();
  private UnaryOperator<NetPlugin> wrapper = net -> net;
  private Scenario scenario = Scenario.of(this::prove).ranks(1).machine(DGX);
  private int device;
  private int pluginVersion;
  private Optional<GpuDirect> proved = Optional.empty();

  @Test
  void dmaBufComesFirst() {
    assertThat(run("")).contains(GpuDirect.DMA_BUF);
    assertThat(notes).isEmpty();
  }

  @Test
  void peerMemoryComesNextAndHostMemoryLast() {
    scenario = scenario.machine(NO_DMA_BUF.withFile("/sys/module/nvidia_peermem/version", "580"));
    assertThat(run("")).contains(GpuDirect.PEER_MEMORY);
    assertThat(notes).singleElement().asString().contains("dma-buf", "NOT_SUPPORTED");

    scenario = scenario.machine(NO_DMA_BUF);
    assertThat(run("")).isEmpty();
    assertThat(notes.getLast()).contains("peer memory", "EFAULT");
  }

  @ParameterizedTest
  @CsvSource({
    "0,LOC,false",
    "0,PXB,true",
    "1,PXB,false",
    "1,PHB,true",
    "7,PHB,false",
    "7,SYS,true"
  })
  void aCardMustBeNearTheGpu(int card, String level, boolean used) {
    device = card;
    scenario = scenario.environment("NCCL_NET_GDR_LEVEL", level);
    assertThat(run("").isPresent()).isEqualTo(used);
  }

  @Test
  void withoutItsFlushAReceiveIsNotSeenByTheGpu() {
    replace("flush", (_, _) -> OptionalLong.empty());
    assertThat(run("")).isEmpty();
    assertThat(notes.getFirst()).contains("did not reach the GPU");
  }

  @Test
  void aCardThatReadsOtherBytesIsNotTrusted() {
    var sends = new int[1];
    replace(
        "send",
        (original, given) -> {
          Region data = (Region) given[1];
          long skipped = sends[0] == 0 ? 0 : 4;
          var request =
              (OptionalLong)
                  original.call(
                      given[0],
                      new Region(
                          data.address() + skipped, data.bytes() - skipped, data.registration()));
          sends[0] += request.isPresent() ? 1 : 0;
          return request;
        });
    assertThat(run("")).isEmpty();
    assertThat(notes.getFirst()).contains("is not what the GPU holds");
  }

  @Test
  void aTransferThatNeverEndsIsNo() {
    replace("test", (_, _) -> OptionalInt.empty());
    assertThat(run("")).isEmpty();
    assertThat(notes.getFirst()).contains("did not end within 5 s");
  }

  @ParameterizedTest
  @CsvSource({"4,true,false", "6,false,false", "6,true,true", "12,true,true"})
  void aPluginIsTriedIfItTakesAGpusMemory(int version, boolean takesIt, boolean used) {
    usePlugin(ScriptedPlugin.version(version).withDevices(1, takesIt).withRefusals(1));
    assertThat(run("").isPresent()).isEqualTo(used);
  }

  @ParameterizedTest
  @CsvSource({"true", "false"})
  void x19_anErrorAtAnyCallIsNoAndLeavesNothing(boolean plugin) {
    if (plugin) {
      usePlugin(ScriptedPlugin.version(6).withDevices(1, true));
    }
    List<String> calls =
        scenario.run(new Trial(0, List.of(), Detail.CALLS)).traceEvents().stream()
            .map(traceEvent -> traceEvent.point())
            .toList();
    Map<String, Integer> counts = new HashMap<>();
    int struck = 0;
    for (int i = 0; i < calls.size(); i++) {
      String call = calls.get(i);
      int nth = counts.merge(call, 1, Integer::sum);
      if (i > calls.indexOf("@trial")
          && call.matches("net.*|ibv_.*|cuMemGetHandle.*")
          && !NativeCalls.errors(call).isEmpty()) {
        String fault = "0:" + call + ":" + nth + "=" + NativeCalls.errors(call).getFirst();
        assertThat(run(fault)).as(fault).isEmpty();
        struck++;
      }
    }
    assertThat(struck).isGreaterThan(10);
  }

  private void usePlugin(ScriptedPlugin plugin) {
    pluginVersion = plugin.version();
    scenario = scenario.plugin(plugin);
  }

  private void replace(String method, Overlay.Replacement replacement) {
    wrapper = net -> Overlay.of(NetPlugin.class, net, Map.of(method, replacement));
  }

  private Optional<GpuDirect> run(String faults) {
    notes.clear();
    Run run = scenario.run(faults);
    assertThat(run.breaches()).as("%s%n%s", faults, run).isEmpty();
    assertThat(run.leaks()).isEmpty();
    return proved;
  }

  private void prove(Rank rank) {
    Platform platform = rank.platform();
    Variables variables = new Variables(platform);
    NetPlugin net =
        pluginVersion == 0
            ? IbNetwork.find(platform, variables, () -> "10.0.0.1", notes::add).orElseThrow()
            : platform
                .plugins()
                .net(platform.plugins().load("libnccl-net.so"), pluginVersion)
                .orElseThrow();
    net.init((_, _, _, _) -> {});
    platform.driver().init(0);
    platform.driver().setCurrentContext(platform.driver().retainPrimaryContext(0));
    DeviceMemory memory = platform.deviceMemory();
    long address = memory.allocate(2 << 20);
    Plugin.Properties card = net.properties(device);
    List<GpuDirect> ways =
        GpuDirect.candidates(
            variables,
            card,
            PciPlace.at(platform.storage(), card.pciPath()),
            PciPlace.ofGpu(platform.storage(), platform.driver().busId(0)));
    var scratch =
        new GpuDirectTrial.Scratch(
            address,
            bytes -> {
              memory.write(address, bytes);
              platform.streams().synchronize(0);
            },
            bytes -> memory.read(address, bytes));
    rank.point("trial");
    proved =
        GpuDirectTrial.firstThatWorks(
            platform, wrapper.apply(net), device, ways, scratch, notes::add);
    memory.free(address);
    platform.driver().releasePrimaryContext(0);
  }
}
