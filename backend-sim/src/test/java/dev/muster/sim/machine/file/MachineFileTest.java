package dev.muster.sim.machine.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.sim.machine.Speeds;
import dev.muster.sim.machine.Wiring;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MachineFileTest {
  /** The machine in {@code version-1.json}, which uses every key and must always read as this. */
  private static Machine everything() {
    Machine machine =
        Machine.preset("gb200")
            .withName("every key")
            .withHosts(List.of(Host.numbered(0), Host.of("node0", new UUID(0, 1))))
            .withNumaNodes(List.of(NumaNode.of(0, 0, 4), NumaNode.of(5, List.of())))
            .withEveryGpu(gpu -> gpu.withMemoryBytes(3L << 29))
            .withGpu(
                0,
                gpu ->
                    gpu.withName("Odd")
                        .withUuid(new UUID(0, 2))
                        .withBusId("0001:AB:00.0")
                        .withNvmlIndex(7)
                        .withMultiprocessors(4)
                        .withComputeCapability(12, 1)
                        .withNumaNode(-1)
                        .withComputeMode(Gpu.ComputeMode.EXCLUSIVE_PROCESS)
                        .withPeerBudget(3)
                        .withPeersInUse(2)
                        .withCuMemHost(Gpu.CuMemHost.IMPORT_REFUSED)
                        .withAttribute(102, 0))
            .withGpu(1, gpu -> gpu.withLost(true))
            .withGpu(2, gpu -> gpu.withLost(true))
            .withWiring(
                _ ->
                    Wiring.uniform(4, Connection.over(PciePath.PHB))
                        .withConnection(0, 1, Connection.of(2, PciePath.PIX))
                        .withPeerAccess(PeerAccess.NONE)
                        .withPeerAccess(0, 1, PeerAccess.WRITES_DROPPED)
                        .withNics(
                            List.of(
                                Nic.of(
                                    "ib0",
                                    List.of(
                                        PciePath.PIX, PciePath.PXB, PciePath.SYS, PciePath.SYS)))))
            .withWiring(
                wiring ->
                    wiring.withPeerAccess(wiring.peerAccess().with(2, 0, PeerAccess.ENABLE_FAILS)));
    return machine
        .withMigSlices(3, 2)
        .withDriver(
            CudaDriver.of(12040)
                .withRelease("550.1")
                .withState(CudaDriver.State.MISMATCHED)
                .without("cuMemCreate"))
        .withNvml(NvmlState.ABSENT)
        .withLimits(new Limits(64, 65_536, 2, 1L << 30))
        .withFile("/etc/nccl.conf", "NCCL_DEBUG=WARN\n")
        .withContainer(Container.host().withShmBytes(1000))
        .withContainer(
            Container.isolated("job")
                .withHostname("h")
                .withNetworkNamespace("host")
                .withPidNamespace("p")
                .withIpcNamespace("i")
                .withShmVolume("v")
                .withShmBytes(1L << 30)
                .withSharedDirectories(List.of("/run/job"))
                .withDevices(List.of(0, 4))
                .withMemfdRefused(true))
        .withEveryProcess(process -> process.withContainer("job").withVariable("A", "<\"é\">"))
        .withProcess(1, process -> process.withHost(1).withVisibleDevices(1, 0))
        .withProcess(2, _ -> ProcessSetup.PLAIN);
  }

  @Test
  void versionOneStaysReadable() throws IOException {
    assertThat(Machines.parse("sample", PasteTest.sample("version-1.json")).machine())
        .isEqualTo(everything());
  }

  @Test
  void versionTwoStaysReadable() throws IOException {
    Machine machine = Machines.parse("sample", PasteTest.sample("version-2.json")).machine();
    List<Gpu> gpus = machine.gpus();
    assertThat(gpus.get(0).speeds()).isEqualTo(new Speeds(2500.5, 40, 19));
    assertThat(gpus.get(0).ecc()).isFalse();
    assertThat(gpus.get(1).pcie()).contains(new PcieLink(3, 4, 4, 8));
    assertThat(gpus.get(3).nvLinksDown()).isEqualTo(2);
    assertThat(gpus.get(3).faults()).containsOnly(GpuFault.REMAP_PENDING, GpuFault.POWER_BRAKE);
    assertThat(machine.wiring().connections().at(7, 3)).isEqualTo(Connection.of(16, PciePath.SYS));
    assertThat(machine.wiring().connections().at(1, 0).speed()).isEqualTo(90);
    assertThat(machine.wiring().connections().at(5, 4).latency()).isEqualTo(2.5);
    assertThat(machine.hosts()).map(Host::name).containsExactly("node0", "odd", "node2");
    assertThat(machine.onHost(1))
        .isEqualTo(
            machine
                .onHost(0)
                .withGpu(2, gpu -> gpu.withLost(true))
                .withDriver(machine.driver().withState(CudaDriver.State.FABRIC_MANAGER_STOPPED)));
    assertThat(machine.onHost(2).gpus()).hasSize(1);
    assertThat(Machines.parse("saved", Machines.toJson(machine)).machine()).isEqualTo(machine);
  }

  @Test
  void whatIsWrittenReadsBackEqual() {
    Stream.concat(Stream.of(everything()), Machine.presetNames().stream().map(Machine::preset))
        .forEach(
            machine ->
                assertThat(Machines.parse("saved", Machines.toJson(machine)))
                    .isEqualTo(new Described(machine, List.of())));
  }

  @Test
  void aShortFileGetsDefaults() {
    assertThat(
            Machines.parse("dir/two.json", "```json\n{\"musterMachine\": 1, \"gpus\": 2}\n```\n")
                .machine())
        .isEqualTo(Machine.of("two", 2));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
      "drivr": "12.4"|drivr: this key is unknown. Did you mean "driver"?
      "gpus": [{}, {"memroy": "1G"}]|gpus[1].memroy: this key is unknown. Did you mean "memory"?
      "gpus": {"count": 2, "2": {}}|gpus.2: there is no GPU 2
      "gpus": {"count": 1, "0": {"memory": "lots"}}|gpus.0.memory: 'lots' is not a size
      "gpus": 1025|there are more than 1,024 GPUs
      "gpus": 2, "gpus": 3|gpus: this key is given twice
      "gpus": 2, "links": ["X PIX", "SYS X"]|links: the link from GPU 1 to GPU 0 is not the one back
      "gpus": 2, "links": ["X PIX", "PIX"]|links[1]: there are 1 words for 2 GPUs
      "gpus": 2, "peerAccess": "broken"|peerAccess: 'broken' is unknown. The choices are works, none,
      "preset": "dgx"|preset: there is no preset 'dgx'
      "driver": 12040|driver: '12040' is not a version
      "driver": {"missingSymbols": ["cumemcreate"]}|driver.missingSymbols: 'cumemcreate' is not a driver function
      "processes": {"0": {"container": "a"}}|processes.0: there is no container 'a'
      "limits": {"descriptors": 1e99}|limits.descriptors: '1e99' is not a whole number
      "hosts": {"count": 2, "2": {}}|hosts.2: there is no host 2
      "hosts": [{}, {"processes": {}}]|hosts[1].processes: this key is unknown
      "gpus": [{"faults": ["overheat"]}]|gpus[0].faults[0]: 'overheat' is unknown. Did you mean "overheats"?
      "gpus": 2, "linkSpeeds": {"0,1": "fast"}|linkSpeeds.0,1: 'fast' is not a number
      "gpus": 2,|the JSON is broken
      "gpus": [[[[[[[[[[[[[[[[[[[[[[|the JSON is over the limit of 16 levels
      """)
  void aMistakeIsRefusedWithItsPlace(String members, String message) {
    assertThatThrownBy(() -> Machines.parse("m.json", "{\"musterMachine\": 1,\n" + members + "}"))
        .isInstanceOf(MachineFileException.class)
        .hasMessageStartingWith("m.json, line 2: " + message);
  }

  @Test
  void anotherVersionIsRefusedBeforeItsKeysAre() {
    assertThatThrownBy(() -> Machines.parse("m", "{\"quantum\": true, \"musterMachine\": 3}"))
        .hasMessageContaining("reads versions 1 to 2");
    assertThatThrownBy(() -> Machines.parse("m", "{\"gpus\": 2}"))
        .hasMessageContaining("\"musterMachine\": 2");
  }
}
