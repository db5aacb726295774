package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.ArgumentMatchers.anyString;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.when;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.NetworkReport;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugins;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.mockito.InOrder;

/** The choice of a network, with a scripted loader on a simulated process. */
class SelectionTest {
  private static final long LIBRARY = 7;
  private final PlatformException fails = new PlatformException("call", NetError.SYSTEM_ERROR);

  private final Plugins loader = mock();
  private final NetPlugin net = table(NetPlugin.class, "Fast", 6);
  private final CollNetPlugin collNet = table(CollNetPlugin.class, "Switch", 4);
  private final Network inJava = mock();
  private final Map<String, String> environment = new HashMap<>(Map.of("NCCL_COLLNET_ENABLE", "1"));
  private final List<NetworkReport> reports = new ArrayList<>();
  private MusterException thrown;
  private Report run;

  @BeforeEach
  void installEverything() throws IOException {
    doAnswer(
            call -> {
              throw new PlatformException("netLoad", Errno.ENOENT);
            })
        .when(loader)
        .load(anyString());
    doReturn(LIBRARY).when(loader).load("libnccl-net.so");
    when(loader.net(LIBRARY, 6)).thenReturn(Optional.of(net));
    when(loader.collNet(LIBRARY, 4)).thenReturn(Optional.of(collNet));
    when(loader.provided()).thenReturn(List.of(() -> inJava));
    when(inJava.name()).thenReturn("InJava");
    when(inJava.start(any())).thenReturn(true);
  }

  @Test
  void n4_n6_n7_thePluginComesFirstAndLaterNetworksAreUntouched() {
    assertThat(choose())
        .isEqualTo(
            new NetworkReport("Fast", "a version 6 plugin, on nic, with CollNet", List.of()));
    InOrder order = inOrder(net, collNet);
    order.verify(net).init(any());
    order.verify(net).devices();
    order.verify(collNet).init(any());
    verifyNoInteractions(inJava);
  }

  @Test
  void n4_javaComesSecondAndSocketLast() throws IOException {
    when(net.devices()).thenReturn(0);
    assertThat(choose())
        .isEqualTo(
            new NetworkReport("InJava", "written in Java", List.of("the plugin found no device")));
    verifyNoInteractions(collNet);

    when(inJava.start(any())).thenReturn(false);
    assertThat(choose().description()).isEqualTo("TCP at 10.0.0.1");
    assertThat(choose().notes()).contains("InJava cannot be used here");

    when(inJava.start(any())).thenThrow(new IOException("no licence"));
    assertThat(choose().notes().toString()).contains("no licence");
  }

  @Test
  void n11_aPluginThatFailsToStartIsExplainedByItsWarning() {
    environment.put("NCCL_DEBUG", "WARN");
    doAnswer(
            call -> {
              call.<Plugin.Logger>getArgument(0).log(Plugin.Logger.INFO, "ib.c", 11, "looking");
              call.<Plugin.Logger>getArgument(0)
                  .log(Plugin.Logger.WARN, "ib.c", 12, "no port is up");
              throw fails;
            })
        .when(net)
        .init(any());
    assertThat(choose().notes().getFirst()).contains("ncclSystemError").contains("no port is up");
    assertThat(run.log().toString()).contains("no port is up (ib.c:12)").doesNotContain("looking");
    verify(net, never()).devices();
    verify(loader, never()).unload(anyLong());
  }

  @Test
  void n6_aFailingCollNetIsSilent() {
    environment.put("NCCL_DEBUG", "WARN");
    doAnswer(
            call -> {
              call.<Plugin.Logger>getArgument(0).log(Plugin.Logger.WARN, "sharp.c", 1, "no switch");
              throw fails;
            })
        .when(collNet)
        .init(any());
    assertThat(choose().description()).isEqualTo("a version 6 plugin, on nic");
    assertThat(run.log()).isEmpty();
  }

  @Test
  void aCollNetMayNotKnowOfAType() {
    when(collNet.supports(anyInt(), anyInt())).thenThrow(fails);
    assertThat(choose().description()).endsWith("with CollNet");
  }

  @Test
  void n2_theNewestTableWinsAndALibraryWithNoneIsUnloaded() {
    NetPlugin older = table(NetPlugin.class, "Older", 5);
    NetPlugin oldest = table(NetPlugin.class, "Oldest", 4);
    when(loader.net(LIBRARY, 5)).thenReturn(Optional.of(older));
    when(loader.net(LIBRARY, 4)).thenReturn(Optional.of(oldest));
    NetPlugin newest = table(NetPlugin.class, "Newest", 12);
    when(loader.net(LIBRARY, 12)).thenReturn(Optional.of(newest));
    for (int version : new int[] {12, 6, 5, 4}) {
      assertThat(choose().description()).startsWith("a version " + version);
      when(loader.net(LIBRARY, version)).thenReturn(Optional.empty());
    }
    verify(loader, never()).unload(LIBRARY);
    assertThat(choose().notes())
        .containsExactly("the plugin exports none of ncclNetPlugin_v4 to _v12");
    verify(loader).unload(LIBRARY);
  }

  @Test
  void aPluginThatIsFoundByItsShortNameIsNotCalledMissing() {
    environment.put("NCCL_NET_PLUGIN", "short");
    doReturn(LIBRARY).when(loader).load("libnccl-net-short.so");
    assertThat(choose().notes()).noneMatch(note -> note.contains("there is no plugin"));
    verify(loader).load("short");
  }

  @Test
  void n1_x20_theVariableNamesTheFileInFull() {
    String name = "x".repeat(200);
    environment.put("NCCL_NET_PLUGIN", name);
    assertThat(choose().notes())
        .containsExactly(
            "there is no plugin " + name, "there is no plugin libnccl-net-" + name + ".so");

    environment.put("NCCL_NET_PLUGIN", "/opt/net.so");
    doThrow(
            new PlatformException(
                "netLoad", NativeError.Source.OS, Errno.ENOEXEC.code(), "libibverbs is missing"))
        .when(loader)
        .load("/opt/net.so");
    assertThat(choose().notes())
        .singleElement()
        .asString()
        .contains("cannot be loaded", "libibverbs is missing");

    environment.put("NCCL_NET_PLUGIN", "");
    assertThat(choose().name()).isEqualTo("Fast");
  }

  @Test
  void n5_askingForSocketStartsNoPlugin() {
    environment.put("NCCL_NET", "socket");
    assertThat(choose().name()).isEqualTo("Socket");
    verify(net, never()).init(any());
  }

  @Test
  void n5_askingForAnotherNetworkPassesThePluginOver() {
    environment.put("NCCL_NET", "InJava");
    assertThat(choose().name()).isEqualTo("InJava");
    verifyNoInteractions(collNet);
  }

  @ParameterizedTest
  @ValueSource(strings = {"Fast", "IBext_v6", "ibext_v6"})
  void aPluginThatInitRenamesAnswersToBothNames(String name) {
    doAnswer(_ -> when(net.name()).thenReturn("IBext_v6")).when(net).init(any());
    environment.put("NCCL_NET", name);
    assertThat(choose().name()).isEqualTo("IBext_v6");
  }

  @Test
  void collNetIsUntouchedUnlessItIsAskedFor() {
    environment.remove("NCCL_COLLNET_ENABLE");
    assertThat(choose().description()).isEqualTo("a version 6 plugin, on nic");
    verifyNoInteractions(collNet);
  }

  @ParameterizedTest
  @CsvSource({"Slow,Unset it", "IB,IB has no device"})
  void n5_withNoWinnerThereIsAWarningAndInvalidUsage(String name, String remedy) {
    environment.putAll(Map.of("NCCL_NET", name, "NCCL_DEBUG", "WARN"));
    assertThat(choose()).isNull();
    assertThat(thrown.code()).isEqualTo(Result.INVALID_USAGE);
    assertThat(thrown)
        .hasMessageContaining(remedy)
        .hasMessageContaining("Fast is not what was asked for");
    assertThat(run.log().toString()).contains("names no network");
  }

  @Test
  void x17_aPluginWithNoNameAnswersToTheOneThatIsReported() {
    when(net.name()).thenReturn("");
    assertThat(choose().name()).isEqualTo("plugin");
    environment.put("NCCL_NET", "plugin");
    assertThat(choose().name()).isEqualTo("plugin");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void f25_aProcessStartsItsPluginOnceAndEveryRankChoosesAlike(boolean starts) {
    if (!starts) {
      doThrow(fails).doNothing().when(net).init(any());
    }
    chooseOn(4);
    assertThat(reports).hasSize(8).containsOnly(reports.getFirst());
    assertThat(reports.getFirst().name()).isEqualTo(starts ? "Fast" : "InJava");
    verify(net).init(any());
  }

  @Test
  void theFastestDeviceIsTaken() {
    when(net.devices()).thenReturn(3);
    when(net.properties(1)).thenReturn(device("fastest", 400));
    assertThat(choose().description()).contains("on fastest");
  }

  private NetworkReport choose() {
    chooseOn(1);
    return reports.isEmpty() ? null : reports.getFirst();
  }

  /** Each thread of a new process chooses twice. */
  private void chooseOn(int threads) {
    reports.clear();
    Simulation simulation = Simulation.on(Machine.preset("no-gpu")).build();
    SimulatedProcess process = simulation.newProcess(0, "process", environment);
    Platform platform =
        Overlay.of(Platform.class, process.platform(), Map.of("plugins", (_, _) -> loader));
    for (int thread = 0; thread < threads; thread++) {
      process.start(
          "thread " + thread,
          () -> {
            try {
              reports.add(NetworkReport.of(platform, Options.defaults()));
              reports.add(NetworkReport.of(platform, Options.defaults()));
            } catch (MusterException e) {
              thrown = e;
            }
          });
    }
    run = simulation.run().requireClean();
  }

  private static <T extends Plugin> T table(Class<T> type, String name, int version) {
    T table = mock(type);
    when(table.name()).thenReturn(name);
    when(table.version()).thenReturn(version);
    when(table.devices()).thenReturn(1);
    when(table.properties(anyInt())).thenReturn(device("nic", 100));
    return table;
  }

  private static Plugin.Properties device(String name, int speed) {
    return new Plugin.Properties(name, "", Plugin.HOST, speed, 1 << 20);
  }
}
