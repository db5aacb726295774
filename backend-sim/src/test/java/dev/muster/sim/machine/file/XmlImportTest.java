package dev.muster.sim.machine.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumberList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class XmlImportTest {
  private static final String DUMP =
      """
      <system version="1">
        <cpu numaid="1" affinity="000000ff,00000000">
          <pci busid="0000:80:00.0" class="0x060400">
            <pci busid="0000:82:00.0" class="0x030200" vendor="0x10de" device="0x20b0">
              <gpu dev="2" sm="80"><nvlink target="0000:03:00.0" count="4" tclass="0x030200"/></gpu>
            </pci>
            <pci busid="0000:83:00.0" class="0x030200"><gpu dev="1" sm="86"/></pci>
            <pci busid="0000:84:00.0" class="0x020700"><nic><net name="mlx5_0"/></nic></pci>
          </pci>
          <nic><net name="eth0"/></nic>
        </cpu>
        <cpu numaid="0" affinity="0000000f">
          <pci busid="0000:02:00.0" class="0x030000" vendor="0x1a03"/> <!-- the console -->
          <pci busid="0000:03:00.0" class="0x030200">
            <gpu dev="0" sm="90"><nvlink target="0000:82:00.0" count="4" tclass="0x030200"/></gpu>
          </pci>
          <nic><net name="eth0"/></nic>
        </cpu>
      </system>
      """;

  private static Machine read(String text) {
    return Machines.parse("box", text).machine();
  }

  private static List<String> row(Machine machine, int gpu) {
    return machine.wiring().connections().rows().get(gpu).stream().map(Connection::label).toList();
  }

  @Test
  void aDumpGivesGpusInDeviceOrderWithTheirLinks() {
    Machine machine = read(DUMP);
    assertThat(machine.gpus())
        .map(Gpu::busId)
        .containsExactly("0000:03:00.0", "0000:83:00.0", "0000:82:00.0");
    assertThat(machine.gpus()).map(Gpu::computeMajor).containsExactly(9, 8, 8);
    assertThat(row(machine, 2)).containsExactly("NV4", "PIX", "X");
    assertThat(row(machine, 1)).containsExactly("SYS", "X", "PIX");
    assertThat(machine.wiring().nics()).map(Nic::name).containsExactly("mlx5_0", "eth0");
    assertThat(NumberList.format(machine.nearbyCpus(1))).isEqualTo("32-39");
    assertThat(machine.gpus().get(2).memoryBytes()).isEqualTo(40L << 30);
  }

  @Test
  void aProvidersFileHasBareDevicesInAddressOrder() {
    Described described = Machines.parse("box", DUMP.replaceAll("<gpu.*</gpu>|<gpu[^>]*/>", ""));
    assertThat(described.machine().gpus()).map(Gpu::busId).isSorted().hasSize(3);
    assertThat(String.join(" ", described.assumptions()))
        .contains("lists no NVLinks", "not numbered");
  }

  @Test
  void linksToSwitchesJoinAllThatHaveThem() {
    Machine machine =
        read(
            DUMP.replaceAll("target=\"[^\"]*\"", "target=\"fffffff:ff:ff.0\"")
                .replace("tclass=\"0x030200\"", "tclass=\"0x068000\""));
    assertThat(machine.wiring().nvSwitch()).isTrue();
    assertThat(row(machine, 0)).containsExactly("X", "SYS", "NV4");
  }

  @Test
  void aDumpOfSeveralHostsMayHaveThemAllAlike() {
    String first = DUMP.replace("<cpu ", "<cpu host_hash=\"0x1\" ");
    Machine machine =
        read(
            first.replace(
                "</system>",
                first.replace("0x1\"", "0x2\"").replace("<system version=\"1\">", "")));
    assertThat(machine).isEqualTo(read(DUMP).withHosts(2));
  }

  @Test
  void pastedXmlReadsAlike() {
    assertThat(
            List.of(
                "My <b>topology</b> & more:\n```xml\n<?xml version=\"1.0\" encoding=\"UTF-16\"?>\n"
                    + DUMP
                    + "```\nThanks",
                "<!-- a <system> of mine -->" + DUMP,
                DUMP.replaceAll("(?m)^", "> "),
                DUMP.replace(" ", "\u00A0"),
                DUMP.replace("nvlink", "xgmi")))
        .allSatisfy(text -> assertThat(read(text)).isEqualTo(read(DUMP)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      (?s)<nic>.*|''|line 8: the XML is broken or cut off
      <system.*|''|line 1: the XML is cut off
      count="4"|count="2"|line 4: <pci>: the links are asymmetric
      0000:83:00.0|0000:82:00.0|has the same busid
      0000:83:00.0|somewhere|line 7: <pci>: the file does not say where this GPU is
      <nic>|<nic><gpu/>|line 8: <gpu>: the file does not say where this GPU is
      numaid="1"|numaid="one"|line 2: <cpu>: its numaid is 'one'
      ^|<!DOCTYPE system [<!ENTITY a "b">]>|line 1: XML entities are refused
      eth0|&name;|line 10: XML entities are refused
      (?s)<cpu.*</cpu>|<cpu><pci busid="0000:01:00.0"/></cpu>|line 2: the file does not say where the GPUs are
      """)
  void whatDoesNotSayWhereItsGpusAreIsRefused(String pattern, String replacement, String message) {
    assertThatThrownBy(() -> read(DUMP.replaceFirst(pattern, replacement)))
        .isInstanceOf(MachineFileException.class)
        .hasMessageContaining(message);
  }

  @Test
  void whatIsOverALimitIsRefused() {
    assertThatThrownBy(() -> read("<system><cpu>" + "<pci>".repeat(100)))
        .hasMessageContaining("64 levels");
    assertThatThrownBy(
            () ->
                read("<system><cpu>" + "<pci class='0x030200'/>".repeat(1025) + "</cpu></system>"))
        .hasMessageContaining("1,024 GPUs");
  }
}
