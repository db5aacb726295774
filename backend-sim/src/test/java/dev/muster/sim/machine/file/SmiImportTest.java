package dev.muster.sim.machine.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SmiImportTest {
  private static final String MATRIX =
      """
      \tGPU0\tGPU1\tGPU2\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID
      GPU0\t X \tNV12\tSYS\tPXB\tSYS\t8-15,24-31\t1\t\tN/A
      GPU1\tNV12\t X \tSYS\tNODE\tSYS\t8-15,24-31\t1\t\tN/A
      GPU2\tSYS\tSYS\t X \tSYS\tPIX\t0-7,16-23\t0\t\tN/A
      NIC0\tPXB\tNODE\tSYS\t X \tSYS
      NIC1\tSYS\tSYS\tPIX\tSYS\t X

      Legend:

        X    = Self
        NV#  = Connection traversing a bonded set of # NVLinks

      NIC Legend:

        NIC0: mlx5_4
        NIC1: mlx5_bond_0
      """;

  private static final String PEERS =
      """
       \tGPU0\tGPU1\tGPU2
       GPU0\tX\tCNS\tOK
       GPU1\tCNS\tX\tNS
       GPU2\tOK\tNS\tX
      """;

  private static Machine read(String text) {
    return Machines.parse("box.txt", text).machine();
  }

  private static List<PeerAccess> fromGpu0(Machine machine) {
    return machine.wiring().peerAccess().rows().getFirst();
  }

  @Test
  void readsLinksCardsAndNumaNodesAndSaysWhatItAssumed() {
    Described described = Machines.parse("box.txt", MATRIX);
    Machine machine = described.machine();
    assertThat(machine.wiring().connections().rows().getFirst())
        .map(Connection::label)
        .containsExactly("X", "NV12", "SYS");
    assertThat(machine.wiring().nics()).map(Nic::name).containsExactly("mlx5_4", "mlx5_bond_0");
    assertThat(machine.wiring().nics().getFirst().paths())
        .containsExactly(PciePath.PXB, PciePath.NODE, PciePath.SYS);
    assertThat(machine.gpus()).map(Gpu::numaNode).containsExactly(1, 1, 0);
    assertThat(NumberList.format(machine.nearbyCpus(2))).isEqualTo("0-7,16-23");
    assertThat(fromGpu0(machine))
        .containsExactly(PeerAccess.WORKS, PeerAccess.WORKS, PeerAccess.NONE);
    assertThat(String.join(" ", described.assumptions()))
        .contains("Peer access is not stated", "16 GiB");
  }

  static Stream<Named<String>> pastes() {
    UnaryOperator<String> underlined =
        escape ->
            MATRIX
                .replaceFirst("GPU0", Matcher.quoteReplacement(escape + "[4mGPU0"))
                .replace(" ID", " ID" + escape + "[0m");
    UnaryOperator<String> prefixed = prefix -> MATRIX.replaceAll("(?m)^", prefix);
    return Stream.of(
        Named.of("spaces", MATRIX.replace("\t", "    ")),
        Named.of("collapsed spaces", MATRIX.replaceAll("[\t ]+", " ")),
        Named.of("no-break spaces", MATRIX.replace("\t", "\u00A0\u00A0")),
        Named.of("CRLF", MATRIX.replace("\n", "\r\n")),
        Named.of("CR", MATRIX.replace("\n", "\r")),
        Named.of("double spacing", MATRIX.replace("\n", "\n\n")),
        Named.of(
            "prompt and fence",
            "```console\nme@GPU0:~$ nvidia-smi topo -m\n" + MATRIX + "me@GPU0:~$\n```"),
        Named.of("prose", "GPU0 and GPU1 hang.\nGPU0 NV12 to GPU1?\n" + MATRIX + "GPU2 is fine."),
        Named.of("header after text", "GPU Topology:" + MATRIX),
        Named.of("mail quoting", prefixed.apply(">> ")),
        Named.of("comment", prefixed.apply("# ")),
        Named.of("log prefix", prefixed.apply("2025-01-02T03:04:05Z [rank0]: ")),
        Named.of("escapes", underlined.apply("\033")),
        Named.of("escapes without the escape", underlined.apply("")),
        Named.of("escapes shown", underlined.apply("^[")),
        Named.of("escapes replaced", underlined.apply("\uFFFD")),
        Named.of("old label", MATRIX.replace("SYS", "SOC")),
        Named.of("dashes", MATRIX.replace("-", "\u2013")),
        Named.of("Markdown table", MATRIX.replace("\t", " | ").replaceFirst("\n", "\n|---|---|\n")),
        Named.of("CSV", MATRIX.replaceAll("([0-9-]+,[0-9-]+)", "\"$1\"").replace("\t", ",")),
        Named.of(
            "JSON string",
            "{\"out\": \"" + MATRIX.replace("\t", "\\t").replace("\n", "\\n") + "\"}"),
        Named.of("twice", MATRIX + MATRIX));
  }

  @ParameterizedTest
  @MethodSource("pastes")
  void aPasteReadsLikeTheCleanOutput(String paste) {
    assertThat(read(paste)).isEqualTo(read(MATRIX));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void aByteOrderMarkNamesTheEncoding(String encoding, @TempDir Path directory) throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("box.txt"), "\uFEFFтопология:\n" + MATRIX, Charset.forName(encoding));
    assertThat(Machines.load(file).machine()).isEqualTo(read(MATRIX));
  }

  @Test
  void withoutANumaColumnGpusWithTheSameCpusShareANode() {
    Machine machine =
        read(
            "GPU0 GPU1 GPU2 CPU Affinity\nGPU0 X PIX SOC 0-3\nGPU1 PIX X SOC 0-3\nGPU2 SOC SOC X 4-7");
    assertThat(machine.gpus()).map(Gpu::numaNode).containsExactly(0, 0, 1);
  }

  @Test
  void aBlankCpuColumnDoesNotShiftTheNumaNode() {
    Machine machine = read(MATRIX.replace("0-7,16-23\t0", "\t3"));
    assertThat(machine.gpus()).map(Gpu::numaNode).containsExactly(1, 1, 3);
    assertThat(machine.cpus()).doesNotContain(3);
  }

  @Test
  void oneGpuIsAMatrix() {
    assertThat(read("\tGPU0\tCPU Affinity\tNUMA Affinity\nGPU0\t X \t0-5\t\tN/A\n").cpus())
        .hasSize(6);
  }

  @Test
  void noPrefixOfAMatrixIsMisread() {
    Machine whole = read(MATRIX);
    for (int length = 0; length < MATRIX.length(); length++) {
      Machine cut;
      try {
        cut = read(MATRIX.substring(0, length));
      } catch (MachineFileException refused) {
        assertThat(refused).hasMessageStartingWith("box.txt");
        continue;
      }
      assertThat(cut.gpus()).as("%d characters", length).isEqualTo(whole.gpus());
      assertThat(cut.wiring().connections()).isEqualTo(whole.wiring().connections());
      assertThat(cut.numaNodes()).isEqualTo(whole.numaNodes());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      GPU1.NV12|GPU1 NV4|line 3: GPU1 to GPU0 is 'NV4', but line 2 has 'NV12' the other way
      GPU1.NV12.*\\n|''|line 3: the matrix is cut off: it has 5 columns, but the row of GPU1 is missing
      (?s)NIC1.SYS.*|''|line 5: the matrix is cut off
      NODE.SYS.8|NODE 8|line 3: the row of GPU1 is cut off: it has 4 of 5 cells, and none for NIC1
      PXB.SYS|PXB SYS SYS|line 2: the row of GPU0 has more cells
      PXB|PXZ|line 2: GPU0 to NIC0 is 'PXZ'
      .*\\n|''|line 1: this row is not among the columns of a header
      24-31|24-3|line 2: the affinity '8-15,24-3' is wrong or cut off
      """)
  void aDamagedMatrixIsRefusedWithThePlaceAndTheCause(
      String pattern, String replacement, String message) {
    assertThatThrownBy(() -> read(MATRIX.replaceFirst(pattern, replacement)))
        .isInstanceOf(MachineFileException.class)
        .hasMessageContaining(message);
  }

  @Test
  void twoMachinesInOneFileAreRefused() {
    assertThatThrownBy(() -> read(MATRIX + MATRIX.replace("NV12", "PIX")))
        .hasMessageContaining("differs from the one at line 1");
  }

  @Test
  void peerAccessComesFromTheSameFileOrAnother(@TempDir Path directory) throws IOException {
    Path matrix = Files.writeString(directory.resolve("box.txt"), MATRIX);
    Described apart =
        Machines.load(matrix.toString(), Files.writeString(directory.resolve("p2p"), PEERS));
    assertThat(fromGpu0(apart.machine()))
        .containsExactly(PeerAccess.WORKS, PeerAccess.NONE, PeerAccess.WORKS);
    assertThat(apart.assumptions()).noneMatch(line -> line.contains("Peer access"));
    assertThat(Machines.parse("box.txt", PEERS + MATRIX)).isEqualTo(apart);
    assertThat(fromGpu0(read(PEERS))).isEqualTo(fromGpu0(apart.machine()));
    assertThatThrownBy(() -> Machines.load("pcie-8", directory.resolve("p2p")))
        .hasMessageContaining("has 3 GPUs, but the machine has 8");
  }

  @Test
  void noNvLinkDoesNotMeanNoPeerAccess() {
    assertThat(fromGpu0(read("$ nvidia-smi topo -p2p n\n" + PEERS))).containsOnly(PeerAccess.WORKS);
  }

  @Test
  void whatIsOverALimitIsRefused(@TempDir Path directory) throws IOException {
    String header =
        IntStream.range(0, 1025).mapToObj(n -> "\tGPU" + n).collect(Collectors.joining());
    assertThatThrownBy(() -> read(header + "\nGPU0 X SYS"))
        .hasMessageContaining("more than 1,024 GPUs");
    Path large = Files.write(directory.resolve("large"), new byte[Machines.MAX_FILE_BYTES + 1]);
    assertThatThrownBy(() -> Machines.load(large)).hasMessageContaining("16 MB");
  }

  @Test
  void aWrongNameListsThePresets() {
    assertThatThrownBy(() -> Machines.load("dgx-h10")).hasMessageContaining("dgx-h100");
  }
}
