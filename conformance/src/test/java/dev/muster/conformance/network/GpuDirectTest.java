package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.DebugLevel;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.Backends;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugins;
import dev.muster.platform.Storage;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntSupplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * N8, X18 and X19: what two ranks on GPUs find of their plugin, and which of its devices they take.
 */
class GpuDirectTest {
  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);

  private final List<String> calls = new ArrayList<>();
  private final List<MusterException> failures = new ArrayList<>();
  private UnaryOperator<Platform> wrapper = platform -> platform;

  @ParameterizedTest
  @CsvSource({"1,with GPUDirect", "0,without GPUDirect"})
  void theDriverIsAskedFirst(int attribute, String words) {
    answer(() -> attribute);
    assertThat(join(ScriptedPlugin.version(6).withScript((call, _) -> calls.add(call))))
        .contains(words);
    assertThat(calls).doesNotContain("netListen");
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 5})
  void x18_otherwiseMemoryIsRegisteredAtBothEndsOfAConnection(int version) {
    keepTheDriverFromSaying();
    ScriptedPlugin plugin =
        ScriptedPlugin.version(version).withScript((call, _) -> calls.add(call));
    assertThat(join(plugin)).contains("without GPUDirect");
    assertThat(calls).doesNotContain("netListen");
    assertThat(join(plugin.withDevices(1, true))).contains("with GPUDirect");
    assertThat(calls).filteredOn("netRegMr"::equals).hasSize(4);
  }

  @ParameterizedTest
  @ValueSource(strings = {"netListen", "netConnect", "netAccept", "netRegMr"})
  void x19_anEarlyFailureIsNoAndLeavesNothing(String failing) {
    keepTheDriverFromSaying();
    assertThat(join(failingAt(failing, 1))).contains("without GPUDirect");
    assertThat(failures).isEmpty();
  }

  @Test
  void x19_aLateFailureIsAnErrorAndLeavesNothing() {
    keepTheDriverFromSaying();
    join(failingAt("netRegMr", 2));
    assertThat(failures).hasSize(2).allMatch(e -> e.getMessage().contains("netRegMr failed"));
  }

  @Test
  void x18_aConnectionThatTakesTooLongIsNo() {
    keepTheDriverFromSaying();
    ScriptedPlugin slow =
        ScriptedPlugin.version(4)
            .withDevices(1, true)
            .withScript(
                (call, platform) ->
                    Interrupts.sleep(
                        platform.tasks(), call.equals("netAccept") ? 3_000_000_000L : 0));
    assertThat(join(slow)).contains("without GPUDirect");
    assertThat(failures).isEmpty();
  }

  @Test
  void aRankTakesTheDeviceBehindItsOwnSwitch() {
    List<String> paths = List.of("0000:10:01.0/0000:12:00.0", "0000:10:02.0/0000:14:00.0");
    wrapper =
        platform -> {
          Platform linked =
              Overlay.ofPart(
                  platform,
                  Storage.class,
                  platform.storage(),
                  Map.of(
                      "readLink",
                      (original, given) ->
                          ((String) given[0]).startsWith("/sys/bus/pci/devices/0000:")
                              ? Optional.of("../../../devices/pci0000:10/0000:10:02.0/0000:15:00.0")
                              : original.call(given)));
          Overlay.Replacement properties =
              (_, given) ->
                  new Plugin.Properties(
                      "nic" + given[0],
                      "/sys/devices/pci0000:10/" + paths.get((int) given[0]),
                      Plugin.HOST,
                      100,
                      1 << 20);
          return Overlay.ofPart(
              linked,
              Plugins.class,
              platform.plugins(),
              Map.of(
                  "net",
                  (original, given) ->
                      ((Optional<?>) original.call(given))
                          .map(
                              net ->
                                  Overlay.of(
                                      NetPlugin.class,
                                      (NetPlugin) net,
                                      Map.of("properties", properties)))));
        };
    assertThat(join(ScriptedPlugin.version(6).withDevices(2, false)))
        .contains("on nic1")
        .doesNotContain("on nic0");
  }

  private ScriptedPlugin failingAt(String failing, int nth) {
    Map<Platform, Integer> counts = new HashMap<>();
    return ScriptedPlugin.version(5)
        .withDevices(1, true)
        .withScript(
            (call, platform) -> {
              if (call.equals(failing) && counts.merge(platform, 1, Integer::sum) == nth) {
                throw new PlatformException(call, NetError.SYSTEM_ERROR);
              }
            });
  }

  private void keepTheDriverFromSaying() {
    answer(
        () -> {
          throw new PlatformException("cuDeviceGetAttribute", CudaError.INVALID_VALUE);
        });
  }

  private void answer(IntSupplier attribute) {
    wrapper =
        platform ->
            Overlay.ofPart(
                platform,
                Driver.class,
                platform.driver(),
                Map.of(
                    "attribute",
                    (original, given) ->
                        (int) given[0] == DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED
                            ? attribute.getAsInt()
                            : original.call(given)));
  }

  /** Joins and closes, and gives the log. */
  private String join(ScriptedPlugin plugin) {
    Simulation simulation =
        Simulation.on(Machine.preset("dgx-a100")).plugin("libnccl-net.so", plugin).build();
    for (int rank = 0; rank < 2; rank++) {
      int index = rank;
      SimulatedProcess process = simulation.newProcess();
      Options options = Options.defaults().device(rank).forceNetwork(true).debug(DebugLevel.INFO);
      process.start(
          "main",
          () -> {
            try (Backend backend = Backends.onGpus(wrapper.apply(process.platform()))) {
              backend.join(ID, index, 2, options).close();
            } catch (MusterException e) {
              failures.add(e);
            }
          });
    }
    Report report = simulation.run().requireClean();
    return report.log().toString();
  }
}
