package dev.muster.sim.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.DeviceAttribute;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MachineTest {
  private static final Machine FOUR = Machine.of("four", 4);

  @Test
  void oneHostMayDifferAndLaterChangesReachAll() {
    Machine machine =
        Machine.of("trays", 2)
            .withHosts(3)
            .withHost(1, tray -> tray.withGpu(0, gpu -> gpu.withLost(true)))
            .withDriver(CudaDriver.of(12020));
    assertThat(machine.view(ProcessSetup.PLAIN.withHost(1)).cudaDevices()).containsExactly(1);
    assertThat(machine.view(ProcessSetup.PLAIN.withHost(2)).cudaDevices()).containsExactly(0, 1);
    assertThat(machine.onHost(1).driver().version()).isEqualTo(12020);
    assertThat(machine.withHosts(1).unlikeHosts()).isEmpty();
  }

  @Test
  void aPciAddressHasOneSpelling() {
    assertThat(Gpu.numbered(0).withBusId("00000000:8a:00.0").busId()).isEqualTo("0000:8A:00.0");
    assertThat(Gpu.numbered(0).withBusId("00010000:8a:00.0").busId()).isEqualTo("10000:8A:00.0");
  }

  @Test
  void theCubeMeshGivesEachGpuSixNvLinksAndFourPeers() {
    Machine dgx = Machine.preset("dgx1-v100");
    for (int gpu = 0; gpu < 8; gpu++) {
      assertThat(dgx.nvLinks(gpu)).hasSize(6).noneMatch(NvLink::toSwitch);
      assertThat(dgx.wiring().peerAccess().rows().get(gpu))
          .filteredOn(PeerAccess::claimed)
          .hasSize(5);
    }
  }

  @Test
  void inPresetsOrdinalsEqualNvmlIndices() {
    for (String name : Machine.presetNames()) {
      ProcessView view = Machine.preset(name).view(ProcessSetup.PLAIN);
      assertThat(view.cudaDevices()).as(name).isEqualTo(view.nvmlDevices());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"2,0|[2, 0]", "1,-1,2|[1]", "3,4,0|[3]", "1,1|[]", "''|[]", "none|[]"})
  void visibleDevicesStopAtTheFirstEntryThatNamesNothing(String variable, String seen) {
    ProcessView view = FOUR.view(ProcessSetup.PLAIN.withVariable("CUDA_VISIBLE_DEVICES", variable));
    assertThat(view.cudaDevices()).hasToString(seen);
    assertThat(view.nvmlDevices()).containsExactly(0, 1, 2, 3);
  }

  @Test
  void aDeviceCanBeNamedByTheStartOfItsUuid() {
    String name = "GPU-" + FOUR.gpus().get(2).uuid().toString().substring(0, 8);
    assertThat(
            FOUR.view(ProcessSetup.PLAIN.withVariable("CUDA_VISIBLE_DEVICES", name)).cudaDevices())
        .containsExactly(2);
  }

  @Test
  void aCgroupHidesDevicesFromNvmlTooAndALostGpuOnlyFromCuda() {
    Machine machine =
        FOUR.withGpu(1, gpu -> gpu.withLost(true))
            .withContainer(Container.isolated("job").withDevices(List.of(1, 2, 3)))
            .withProcess(0, process -> process.withContainer("job").withVisibleDevices(1));
    assertThat(machine.view(machine.process(0)).cudaDevices()).containsExactly(3);
    assertThat(machine.view(machine.process(0)).nvmlDevices()).containsExactly(1, 2, 3);
    assertThat(machine.view(machine.process(1)).cudaDevices()).containsExactly(0, 2, 3);
  }

  @Test
  void migSlicesShareAnAddressButNoUuidAndNoPeers() {
    Machine machine = Machine.preset("dgx-a100").withMigSlices(1, 3);
    List<Gpu> slices = machine.gpus().subList(1, 4);
    assertThat(slices.stream().map(Gpu::busId).distinct()).hasSize(1);
    assertThat(slices.stream().map(Gpu::uuid).distinct()).hasSize(3);
    assertThat(machine.wiring().peerAccess().at(1, 2)).isEqualTo(PeerAccess.NONE);
    assertThat(machine.nvLinks(2)).isEmpty();
    assertThat(machine.wiring().connections().at(0, 9).label()).isEqualTo("NV12");
  }

  @Test
  void anOldDriverKnowsNeitherNewAttributesNorNewSymbols() {
    Machine old = FOUR.withDriver(CudaDriver.of(12010));
    assertThat(old.attribute(0, DeviceAttribute.HOST_NUMA_ID)).isEmpty();
    assertThat(FOUR.attribute(0, DeviceAttribute.HOST_NUMA_ID)).hasValue(0);
    assertThat(old.driver().has("cuMulticastCreate")).isTrue();
    assertThat(CudaDriver.of(12000).has("cuMulticastCreate")).isFalse();
  }

  @Test
  void aStepThatMakesNoSenseIsRefused() {
    assertThatThrownBy(() -> FOUR.withProcess(0, process -> process.withContainer("nowhere")))
        .hasMessageContaining("no container 'nowhere'");
    assertThatThrownBy(() -> FOUR.withEveryGpu(gpu -> gpu.withBusId("0000:01:00.0")))
        .hasMessageContaining("two GPUs are at 0000:01:00.0");
    assertThatThrownBy(() -> Machine.of("huge", 1025)).hasMessageContaining("0 to 1024");
  }

  @Test
  void aQuestionAboutWhatIsNotThereIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FOUR.nearbyCpus(9))
        .withMessage("a GPU's number must be 0 to 3, not 9");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FOUR.uuid(0, 4))
        .withMessage("a GPU's number must be 0 to 3, not 4");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FOUR.wiring().connections().at(0, 4))
        .withMessage("a GPU's number must be 0 to 3, not 4");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FOUR.uuid(5, 0))
        .withMessage("a host's number must be 0 to 0, not 5");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FOUR.process(-1))
        .withMessage("a process's number must be at least 0, not -1");
  }
}
