package dev.muster.cli.doctor;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.muster.cli.Invocation;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DoctorCommandTest {
  private static final Machine PAIR = Machine.of("pair", 2);

  private final Path directory;

  DoctorCommandTest(@TempDir Path directory) {
    this.directory = directory;
  }

  private static Machine example(String name) {
    return Machines.load(Path.of("..", "examples", "machines", name + ".json")).machine();
  }

  private String file(Machine machine) throws IOException {
    return Files.writeString(directory.resolve("machine.json"), Machines.toJson(machine))
        .toString();
  }

  /** Each check as "status: detail. remedy", by name. */
  private static Map<String, String> checks(Invocation call) {
    Map<String, String> checks = new LinkedHashMap<>();
    for (JsonElement element : call.json().getAsJsonArray("checks")) {
      Function<String, String> field = key -> element.getAsJsonObject().get(key).getAsString();
      assertThat(field.apply("remedy").isEmpty())
          .as("%s", element)
          .isEqualTo(field.apply("status").matches("passed|skipped"));
      checks.put(
          field.apply("name"),
          field.apply("status") + ": " + field.apply("detail") + ". " + field.apply("remedy"));
    }
    return checks;
  }

  private Map<String, String> examine(Machine machine, int status) throws IOException {
    Invocation call = muster("doctor", "--topology", file(machine), "--json");
    assertThat(call.status()).as(call.out() + call.err()).isEqualTo(status);
    return checks(call);
  }

  @Test
  void aHealthyMachinePassesEveryCheck() throws IOException {
    Map<String, String> checks = examine(Machine.preset("dgx-h100"), 0);
    assertThat(checks.values()).allMatch(check -> check.startsWith("passed"));
    assertThat(checks)
        .containsKeys(
            "NVML",
            "GPU 3",
            "cuMem",
            "/dev/shm",
            "huge pages",
            "descriptor limit",
            "locked memory limit",
            "namespaces",
            "networks");
    assertThat(checks.get("driver")).contains("13.0", "libcuda");
    assertThat(checks.get("peer access proved")).contains("28 of 28");
  }

  @Test
  void withoutAGpuTheRestIsStillExamined() throws IOException {
    Map<String, String> checks = examine(Machine.preset("no-gpu"), 0);
    assertThat(checks.get("driver")).startsWith("warning").contains("--gpus all");
    assertThat(checks.get("job on GPUs")).startsWith("skipped");
    assertThat(checks.get("job on CPUs")).startsWith("passed");
  }

  @Test
  void aBrokenOrOldDriverIsAFault() throws IOException {
    assertThat(
            examine(PAIR.withDriver(PAIR.driver().withState(CudaDriver.State.MISMATCHED)), 1)
                .get("driver"))
        .contains("libcuda", "SYSTEM_DRIVER_MISMATCH", "reboot");
    assertThat(examine(PAIR.withDriver(CudaDriver.of(11020)), 1).get("driver"))
        .contains("older than 11.3");
  }

  @Test
  void peerAccessThatIsClaimedButDropsWritesIsAFault() throws IOException {
    Map<String, String> checks = examine(example("acs-drops-writes"), 1);
    assertThat(checks.get("peer access claimed")).startsWith("passed: 6 of 6");
    assertThat(checks.get("peer access proved"))
        .startsWith("failed: 2 of 6")
        .contains("0-2, 0-3, 1-2, 1-3", "ACS");
  }

  @Test
  void aPairThatOnlyRanOutOfSlotsIsProvedAlone() throws IOException {
    assertThat(
            examine(Machine.of("tight", 4).withEveryGpu(gpu -> gpu.withPeersInUse(6)), 0)
                .get("peer access proved"))
        .startsWith("passed: 6 of 6");
  }

  @Test
  void eachTroubleOfAContainerIsNamed() throws IOException {
    Machine machine =
        Machine.of("cramped", 3)
            .withGpu(0, gpu -> gpu.withCuMemHost(Gpu.CuMemHost.CREATE_REFUSED))
            .withGpu(1, gpu -> gpu.withLost(true))
            .withGpu(2, gpu -> gpu.withComputeMode(Gpu.ComputeMode.PROHIBITED))
            .withLimits(Limits.DEFAULTS.withDescriptors(256).withLockedBytes(65_536))
            .withContainer(Container.isolated("job").withMemfdRefused(true))
            .withEveryProcess(process -> process.withContainer("job"));
    Map<String, String> checks = examine(machine, 1);
    assertThat(checks.get("NVML"))
        .startsWith("failed")
        .contains(machine.gpus().get(1).busId(), "fallen off the bus");
    assertThat(checks.get("GPU 1")).startsWith("failed").contains("PROHIBITED");
    assertThat(checks.get("cuMem host memory")).contains("SYS_NICE");
    assertThat(checks.get("/dev/shm")).contains("64 MiB", "--shm-size");
    assertThat(checks.get("descriptor limit")).contains("ulimit -n");
    assertThat(checks.get("locked memory limit")).contains("64 KiB", "ulimit -l");
    assertThat(checks.get("namespaces")).contains("in a container");
    assertThat(checks.get("job on GPUs")).startsWith("passed");
  }

  static Stream<Machine> captured() {
    return Stream.of(
        Machine.preset("dgx1-v100"),
        example("acs-drops-writes").withEveryGpu(gpu -> gpu.withNvmlIndex(3 - gpu.nvmlIndex())),
        example("cumem-host-on-some"),
        PAIR.withDriver(CudaDriver.of(12020).without("cuLaunchKernelEx"))
            .withNvml(NvmlState.MISMATCHED)
            .withFile("/etc/nccl.conf", "NCCL_CUMEM_HOST_ENABLE=1\n")
            .withWiring(wiring -> wiring.withPeerAccess(PeerAccess.ENABLE_FAILS)));
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("captured")
  void aCaptureRunsAsTheMachineDid(Machine machine) throws IOException {
    String original = file(machine);
    Path capture = directory.resolve("capture.json");
    muster("doctor", "--topology", original, "--capture", capture.toString());
    assertThat(Machines.load(capture).machine().gpus())
        .usingRecursiveFieldByFieldElementComparatorIgnoringFields("speeds")
        .isEqualTo(machine.gpus());
    for (String mode : List.of("threads", "processes")) {
      JsonObject before = muster("topo", original, "--mode", mode, "--json").json();
      JsonObject after = muster("topo", capture.toString(), "--mode", mode, "--json").json();
      assertThat(after.get("ring")).isNotNull().isEqualTo(before.get("ring"));
      assertThat(after.get("links")).isEqualTo(before.get("links"));
    }
  }

  @Test
  void thisMachineCanBeExaminedAndCapturedWhateverItHas() {
    Path capture = directory.resolve("here.json");
    Invocation call =
        muster("doctor", "--backend", "host", "--capture", capture.toString(), "--json");
    assertThat(checks(call).get("job on CPUs")).startsWith("passed");
    assertThat(Machines.load(capture).machine().cpus()).isNotEmpty();
  }
}
