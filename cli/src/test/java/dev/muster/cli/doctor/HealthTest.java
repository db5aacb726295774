package dev.muster.cli.doctor;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.muster.cli.Invocation;
import dev.muster.cli.doctor.survey.BurnIn;
import dev.muster.cli.doctor.survey.HealthSurvey;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.DoubleStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.w3c.dom.Document;

/** The doctor as a fleet's health check. */
class HealthTest {
  private final Path directory;

  HealthTest(@TempDir Path directory) {
    this.directory = directory;
  }

  private static String example(String name) {
    return "../examples/machines/health/" + name + ".json";
  }

  private String file(Machine machine) throws IOException {
    return Files.writeString(directory.resolve("machine.json"), Machines.toJson(machine))
        .toString();
  }

  private static Invocation doctor(String topology, String flags) {
    return muster(("doctor --json --topology " + topology + " " + flags).strip().split(" "));
  }

  private static List<JsonObject> failures(Invocation call) {
    return call.json().getAsJsonArray("checks").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(check -> check.get("status").getAsString().equals("failed"))
        .toList();
  }

  /** Each failed check as its name and its GPUs. */
  private static String summary(Invocation call) {
    return String.join(
        " ",
        failures(call).stream()
            .map(check -> check.get("name").getAsString() + check.get("gpus"))
            .toList());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      slow-link|''|pair bandwidth[2,5]|GPU 2 to 5 has 8
      flapping-link|''|NVLink[3]|recover link 0 14 times
      links-down|''|NVLink[6]|16 of 18 NVLinks up, and links 16-17 down
      narrow-slot|''|PCIe[4] host link[4] pair bandwidth[4]|Gen4 x4, not Gen4 x16
      throttled-gpu|''|throttling[1] memory bandwidth[1]|thermal slowdown
      bad-memory|''|ECC[7] remapped rows[7]|Replace the GPU
      flipping-bits|--burn-in 1s|burn-in[2]|wrong bit
      overheating|--burn-in 1m|throttling[3] drift[3]|GPU 3's memory went from
      stopped-fabric-manager|''|driver[] fabric[0,1,2,3,4,5,6,7]|Start the fabric manager
      bad-second-tray|''|host 1: NVML[]|0000:2A:00.0 has fallen off the bus
      """)
  void aFaultyExampleFailsForItsReasonAndItsTwinPasses(
      String name, String flags, String failed, String words) {
    Invocation faulty = doctor(example(name), flags);
    assertThat(faulty.status()).isEqualTo(1);
    assertThat(summary(faulty)).isEqualTo(failed);
    assertThat(failures(faulty).toString()).contains(words);
    assertThat(doctor(example(name + "-healthy"), flags).status()).isZero();
  }

  static List<String> presets() {
    return Machine.presetNames();
  }

  @ParameterizedTest
  @MethodSource("presets")
  void everyPresetPasses(String preset) {
    Invocation call = doctor(preset, "");
    assertThat(call.status()).as(summary(call)).isZero();
    assertThat(call.json().get("modelled").getAsBoolean()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({
    "REMAP_PENDING, remapped rows[1]",
    "POWER_BRAKE, throttling[1] memory bandwidth[1]",
    "FLAPPING_NVLINK, NVLink[1]",
    "DEGRADED_FABRIC, fabric[1]",
    "NEEDS_RESET, recovery[1]"
  })
  void aFaultIsFoundAndCaptured(GpuFault fault, String failed) throws IOException {
    Machine machine = Machine.preset("gb200").withGpu(1, gpu -> gpu.withFaults(fault));
    Path capture = directory.resolve("capture.json");
    assertThat(summary(doctor(file(machine), "--capture " + capture))).isEqualTo(failed);
    assertThat(Machines.load(capture).machine().gpus().get(1).faults()).containsExactly(fault);
  }

  @Test
  void whatAGpuDoesNotSupportIsSkipped() {
    Invocation call = doctor("rtx4090-2", "");
    List<String> names = call.column("checks", "name");
    for (String name : List.of("ECC", "remapped rows", "NVLink", "fabric")) {
      assertThat(call.column("checks", "status").get(names.indexOf(name))).isEqualTo("skipped");
    }
  }

  @Test
  void theJsonHasWhatNvmlSaid() {
    JsonObject gpu =
        doctor(example("narrow-slot"), "")
            .json()
            .getAsJsonArray("readings")
            .get(4)
            .getAsJsonObject();
    assertThat(gpu.get("pcie").toString())
        .isEqualTo("{\"generation\":4,\"width\":4,\"maxGeneration\":4,\"maxWidth\":16}");
    assertThat(gpu.getAsJsonObject("fields").get("ECC_DBE_VOL_TOTAL").getAsLong()).isZero();
    assertThat(gpu.get("fabric").isJsonNull()).isTrue();
  }

  @Test
  void aLateLinkIsAnOutlier() throws IOException {
    Machine machine =
        Machine.of("late", 3)
            .withWiring(
                old -> old.withConnection(0, 2, old.connections().at(0, 2).withLatency(40)));
    assertThat(summary(doctor(file(machine), ""))).isEqualTo("pair latency[0,2]");
  }

  @ParameterizedTest
  @CsvSource({
    "'X NV4 NV4 PHB,NV4 X NV4 PHB,NV4 NV4 X PHB,PHB PHB PHB X', 4, failed",
    "'X NV12 PHB PHB,NV12 X PHB PHB,PHB PHB X PHB,PHB PHB PHB X', 0, warning",
    "'X PHB PHB PHB,PHB X PHB PHB,PHB PHB X PHB,PHB PHB PHB X', 12, warning"
  })
  void aGpuWithNoNvLinkUpFailsInAMeshButMayBeACardWithoutABridge(
      String rows, int down, String status) throws IOException {
    String json =
        """
        {"musterMachine": 2, "links": ["%s"], "gpus": {"count": 4, "0-2": {"nvLinksDown": %d}, "3": {"nvLinksDown": 12}}}
        """
            .formatted(rows.replace(",", "\",\""), down);
    Invocation call = doctor(Files.writeString(directory.resolve("m.json"), json).toString(), "");
    int check = call.column("checks", "name").indexOf("NVLink");
    assertThat(call.column("checks", "status").get(check)).isEqualTo(status);
    assertThat(call.column("checks", "detail").get(check))
        .containsPattern("GPU 3 \\S+ has 0 of 12");
  }

  private static HealthSurvey reading(PcieLink link) {
    return new HealthSurvey(
        0,
        "",
        Map.of(),
        Optional.empty(),
        Optional.of(link),
        List.of(),
        Optional.empty(),
        Optional.empty());
  }

  @Test
  void aCopyThatOutrunsTheLinkCorrectsItsReading() {
    PcieLink idle = PcieLink.of(4, 16).runningAt(1, 16);
    HealthSurvey gpu = reading(idle);
    assertThat(gpu.pcieUnderLoad(3)).contains(idle);
    assertThat(gpu.pcieUnderLoad(25)).contains(PcieLink.of(4, 16));
    assertThat(reading(PcieLink.of(5, 16).runningAt(1, 8)).pcieUnderLoad(25))
        .as("a narrow link that was idle")
        .contains(PcieLink.of(5, 16).runningAt(5, 8));
    assertThat(gpu.pcieUnderLoad(200)).as("NVLink-C2C").isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"95, PASSED", "70, FAILED"})
  void collectivesThatSlowDownHaveDrifted(double last, Check.Status status) {
    List<BurnIn.Interval> intervals =
        DoubleStream.of(60, 100, 100, 100, 100, 100, last, last)
            .mapToObj(speed -> new BurnIn.Interval(speed, Map.of()))
            .toList();
    BurnIn run = new BurnIn(1, 0, List.of(), intervals, Optional.empty());
    assertThat(BurnInChecks.of(Optional.of(run), false).getLast().status()).isEqualTo(status);
  }

  @Test
  void theGateHoldsANodeToACapturesFiguresWithinATolerance() throws IOException {
    Machine good = Machine.of("node", 2);
    Path capture = directory.resolve("capture.json");
    doctor(file(good), "--capture " + capture);
    String slower = file(good.withEveryGpu(gpu -> gpu.withSpeeds(gpu.speeds().withMemory(700))));
    String gate =
        "conform --json --rules 9.1 --tries 1 --expect " + capture + " --topology " + slower;

    Invocation strict = muster(gate.split(" "));

    assertThat(doctor(slower, "").status()).as("no GPU is an outlier").isZero();
    assertThat(strict.status()).isEqualTo(1);
    assertThat(strict.out()).containsPattern("GPU 1 reaches 69.* GB/s in its memory, not 89");
    assertThat(muster((gate + " --tolerance 30").split(" ")).status()).isZero();
  }

  @Test
  void theReportsForOperatorsSayTheSame() throws Exception {
    Path xml = directory.resolve("doctor.xml");
    Path metrics = Files.writeString(directory.resolve("doctor.prom"), "stale");

    Invocation call =
        muster(
            "doctor",
            "--topology",
            example("slow-link"),
            "--junit-xml",
            xml.toString(),
            "--prometheus",
            metrics.toString());

    assertThat(call.out())
        .containsPattern("Modelled GB/s.*\n +GPU0 +GPU1")
        .containsPattern("GPU2 .* 8.\\.. ");
    Document report = DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(xml.toFile());
    assertThat(report.getDocumentElement().getAttribute("failures")).isEqualTo("1");
    assertThat(report.getElementsByTagName("failure").item(0).getTextContent())
        .contains("GPU 2 to 5", "Remedy");
    assertThat(Files.readAllLines(metrics))
        .contains(
            "muster_doctor_ok 0",
            "muster_doctor_check{check=\"pair bandwidth\",status=\"failed\"} 1")
        .anyMatch(
            line ->
                line.matches(
                    "muster_doctor_peer_bytes_per_second.gpu=\"2\".*modelled.*peer=\"5\". 8[0-9]{10}"))
        .allMatch(line -> line.matches("# (HELP|TYPE) .*|muster_doctor_[a-z_]+(\\{.*})? [0-9.]+"));
    assertThat(directory.toFile().list()).hasSize(2);
  }

  @ParameterizedTest
  @CsvSource({"--burn-in 0s, burn-in", "--burn-in 1h --prometheus nowhere/x.prom, nowhere/x.prom"})
  void aWrongCallIsRefusedBeforeAnythingRuns(String flags, String cause) {
    Invocation call = doctor("gb200", flags);
    assertThat(call.status()).isEqualTo(2);
    assertThat(call.out() + call.err()).contains(cause);
  }
}
