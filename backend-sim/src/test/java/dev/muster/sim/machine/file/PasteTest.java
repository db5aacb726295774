package dev.muster.sim.machine.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.UUID;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole pastes, of the kinds that bug reports have. */
class PasteTest {
  private static final String PAIR =
      """
      \tGPU0\tGPU1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID
      GPU0\t X \tNV4\t0-7\t0\t\tN/A
      GPU1\tNV4\t X \t8-15\t1\t\tN/A
      """;

  static String sample(String name) throws IOException {
    try (InputStream in = PasteTest.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private static Machine read(String text) {
    return Machines.parse("box", text).machine();
  }

  private static List<Integer> nvLinks(Machine machine) {
    return IntStream.range(0, machine.gpus().size())
        .mapToObj(gpu -> machine.nvLinks(gpu).size())
        .toList();
  }

  @Test
  void headingsMayRunTogetherAnywhere() throws IOException {
    String text = sample("joined-headers.txt");
    Machine machine = read(text);
    assertThat(nvLinks(machine)).hasSize(8).containsOnly(18);
    assertThat(machine.wiring().nics()).hasSize(13);

    String header = text.lines().filter(line -> line.contains("Affinity")).findFirst().get();
    List<MatchResult> gaps = Pattern.compile("(?<=\\S) {2,}").matcher(header).results().toList();
    assertThat(gaps).hasSizeGreaterThan(20);
    for (MatchResult gap : gaps) {
      String joined = header.substring(0, gap.start()) + header.substring(gap.end());
      assertThat(read(text.replace(header, joined))).as(joined).isEqualTo(machine);
    }
    assertThat(read(text.replace("NODE SYS", "NODESYS").replace("SYS      0-", "SYS0-")))
        .isEqualTo(machine);
  }

  @Test
  void oneGpuWithoutNvLinksDoesNotHideTheSwitches() throws IOException {
    Machine machine = read(sample("one-gpu-without-nvlink.txt"));
    assertThat(machine.wiring().nvSwitch()).isTrue();
    assertThat(nvLinks(machine)).containsExactly(18, 18, 18, 18, 18, 0, 18, 18);
  }

  @Test
  void linkStatesGiveModelsAndLinksThatAreDown() throws IOException {
    Described described = Machines.parse("box", sample("nvlink-status.txt"));
    assertThat(described.machine().gpus())
        .hasSize(2)
        .allMatch(gpu -> gpu.name().contains("V100") && gpu.memoryBytes() == 32L << 30)
        .allMatch(gpu -> gpu.computeMajor() == 7 && gpu.nvLinksDown() == 2);
    assertThat(nvLinks(described.machine())).containsExactly(4, 4);
    assertThat(described.assumptions()).noneMatch(note -> note.contains("Nothing was taken"));
  }

  @Test
  void otherCommandsGiveAddressesModesTheDriverAndMigSlices() throws IOException {
    Machine machine = read(sample("smi-commands.txt"));
    assertThat(machine.driver()).isEqualTo(CudaDriver.of(12040).withRelease("550.90.07"));
    assertThat(machine.gpus()).map(Gpu::mig).containsExactly(false, true, true);
    assertThat(machine.gpus())
        .map(Gpu::busId)
        .containsExactly("0000:3B:00.0", "0000:AF:00.0", "0000:AF:00.0");
    assertThat(machine.gpus())
        .map(Gpu::uuid)
        .containsExactly(new UUID(0, 10), new UUID(0, 12), new UUID(0, 13));
    assertThat(machine.gpus())
        .map(gpu -> gpu.memoryBytes() >> 20)
        .containsExactly(81920L, 40192L, 10240L);
    Gpu whole = machine.gpus().getFirst();
    assertThat(whole.name()).isEqualTo("NVIDIA A100 80GB PCIe");
    assertThat(whole.computeMode()).isEqualTo(Gpu.ComputeMode.EXCLUSIVE_PROCESS);
    assertThat(whole.faults()).containsExactly(GpuFault.UNCORRECTED_ECC_ERRORS);
  }

  @Test
  void queriesGiveAMachineWithNoMatrix() {
    Machine fromCsv =
        read(
            """
            index, name, pci.bus_id, memory.total [MiB], driver_version
            0, NVIDIA L4, 00000000:0A:00.0, 23034 MiB, 535.183.01
            """);
    assertThat(fromCsv.driver().version()).isEqualTo(12020);
    assertThat(fromCsv.gpus()).singleElement().matches(gpu -> gpu.memoryBytes() == 23034L << 20);
    assertThat(
            read(
                """
                Driver Version                            : 535.183.01
                GPU 00000000:0A:00.0
                    Product Name                          : NVIDIA L4
                    FB Memory Usage
                        Total                             : 23034 MiB
                    BAR1 Memory Usage
                        Total                             : 32768 MiB
                """))
        .isEqualTo(fromCsv);
  }

  @Test
  void whatIsNotUsedIsNamed() throws IOException {
    String text =
        "It hangs on:\nGPU0 GPU1\n"
            + sample("nvlink-status.txt").replaceFirst("<inactive>", "25.781 GB/s")
            + "GPU 7: NVIDIA L4\nThanks\n";
    assertThat(Machines.parse("box", text).assumptions())
        .contains(
            "Nothing was taken from lines 1-2, 24.",
            "GPU 7 is not in the matrix, so it is left out.",
            "GPU 0 lists 5 NVLinks that are up, but is given the 4 that a matrix shows.");
  }

  @Test
  void twoMachinesAreToldByTheirUuids() throws IOException {
    String text = sample("nvlink-status.txt");
    assertThatThrownBy(() -> read(text + text.replace("4444)", "5555)")))
        .hasMessageContaining("Keep one machine");
  }

  @Test
  void rocmSmiReadsAsRcclsXmlDoes() throws IOException {
    String text = sample("rocm-smi.txt");
    Machine machine = read(text);
    assertThat(machine.gpus()).map(Gpu::numaNode).containsExactly(0, 0, 1, 1);
    assertThat(machine.wiring().connections().rows().getFirst())
        .map(Connection::label)
        .containsExactly("X", "NV1", "NV1", "NV1");
    assertThat(read(text.replace("XGMI", "PCIE")).wiring().peerAccess().at(0, 3))
        .isEqualTo(PeerAccess.NONE);
    assertThatThrownBy(() -> read(text.replaceFirst("XGMI", "PCIE")))
        .hasMessageContaining("asymmetric");
  }

  @Test
  void aWholePasteIsNeverCalledCutOff() throws IOException {
    String rocm = sample("rocm-smi.txt");
    assertThatThrownBy(() -> read(rocm.substring(0, rocm.indexOf("Link Type"))))
        .hasMessageContaining("does not say what joins the GPUs");
    for (int columns = 60; columns < 200; columns += 3) {
      String wrapped = sample("joined-headers.txt").replaceAll("(.{" + columns + "})", "$1\n");
      assertThatThrownBy(() -> read(wrapped), "%d columns", columns)
          .hasMessageContaining("a terminal has wrapped");
    }
  }

  @Test
  void aLastRowWithBlankAffinitiesIsWhole() {
    for (String blanks : List.of("\t\t\t\tN/A", "\t\t\t")) {
      assertThat(nvLinks(read(PAIR.replace("\t8-15\t1\t\tN/A\n", blanks)))).containsExactly(4, 4);
    }
    assertThatThrownBy(() -> read(PAIR.replace("\t1\t\tN/A\n", "")))
        .hasMessageContaining("cut off");
  }

  @Test
  void theXmlOfAQueryIsNotTakenForNccls() {
    String xml = "<nvidia_smi_log>\n<gpu>\n<pci>\n</pci>\n</gpu>\n</nvidia_smi_log>\n";
    assertThatThrownBy(() -> read(xml)).hasMessageContaining("without -x");
    assertThat(read(xml + PAIR)).isEqualTo(read(PAIR));
  }

  @Test
  void theMatrixOfPcieGivesThePathsBehindNvLinks() {
    String paths = PAIR.replace("NV4", "PXB");
    String command = "$ nvidia-smi topo -mp\n";
    for (String text : List.of(PAIR + command + paths, command + paths + PAIR)) {
      assertThat(read(text).wiring().connections().at(0, 1))
          .isEqualTo(Connection.of(4, PciePath.PXB));
    }
    assertThatThrownBy(() -> read(PAIR + paths)).hasMessageContaining("Keep one machine");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "GPU1: 0000:2A:00.0: Unknown Error",
        "GPU0000:2A:00.0: Unknown Error",
        "gpu 0000:2a:00.0: GPU is lost.  Reboot the system to recover this GPU"
      })
  void aGpuThatHasFallenOffTheBusIsKept(String words) {
    String lost = "Unable to determine the device handle for " + words + "\n";
    String list = "GPU 0: NVIDIA L40S\n" + lost + "GPU 2: NVIDIA L40S\n";
    Machine machine = read(list + list);
    assertThat(machine.gpus()).extracting(Gpu::lost).containsExactly(false, true, false);
    assertThat(machine.gpus().get(1).busId()).isEqualTo("0000:2A:00.0");
    assertThat(Machines.parse("box", list + PAIR.replace("GPU1", "GPU2")).assumptions())
        .anyMatch(note -> note.startsWith("GPU 1 has fallen off the bus"));
  }

  @Test
  void hostsOfADumpMayDiffer() throws IOException {
    Machine machine = read(sample("two-unlike-trays.xml"));
    assertThat(machine.hosts()).hasSize(2);
    assertThat(nvLinks(machine.onHost(0))).containsExactly(18, 18, 18, 18);
    assertThat(nvLinks(machine.onHost(1))).containsExactly(18, 18, 0, 18);
    assertThat(read(Machines.toJson(machine))).isEqualTo(machine);
  }

  @Test
  void partitionsOfAGpuShareItsAddress() throws IOException {
    Machine machine = read(sample("two-gpus-in-one-slot.xml"));
    assertThat(machine.gpus())
        .map(Gpu::busId)
        .containsExactly("0003:41:00.0", "0003:41:00.0", "0004:41:00.0", "0004:41:00.0");
    assertThat(nvLinks(machine)).containsOnly(18);
    assertThat(read(Machines.toJson(machine))).isEqualTo(machine);
  }
}
