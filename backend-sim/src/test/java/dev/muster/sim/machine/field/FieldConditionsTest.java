package dev.muster.sim.machine.field;

import static dev.muster.LinkKind.DIRECT_DEVICE;
import static dev.muster.LinkKind.IPC_DEVICE;
import static dev.muster.LinkKind.SHARED_HOST;
import static dev.muster.LinkKind.ZERO_COPY_HOST;
import static dev.muster.sim.machine.field.SimulatedJob.asProcesses;
import static dev.muster.sim.machine.field.SimulatedJob.asThreads;
import static dev.muster.sim.machine.field.SimulatedJob.example;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.RingOrder;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.ProcessSetup;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What Muster does on each machine of {@code examples/machines}. */
class FieldConditionsTest {
  /** The three ways in which device memory is shared. */
  enum Sharing {
    ADDRESSES,
    IPC_HANDLES,
    CUMEM;

    SimulatedJob run(Machine machine, int ranks) {
      return SimulatedJob.run(
              machine,
              this != ADDRESSES,
              Options.defaults().cuMem(this == CUMEM),
              IntStream.range(0, ranks).toArray())
          .succeeded();
    }

    LinkKind device() {
      return this == ADDRESSES ? DIRECT_DEVICE : IPC_DEVICE;
    }

    LinkKind host() {
      return this == ADDRESSES ? ZERO_COPY_HOST : SHARED_HOST;
    }
  }

  @Test
  void f11RanksThatLandOnOneGpuRunAndAreNamedInAWarning() {
    SimulatedJob job = asProcesses(example("ranks-on-one-gpu"), 2).succeeded();
    assertThat(job.warnings).singleElement().asString().contains("ranks 0 and 1 share a GPU");
  }

  @Test
  void f11MoreRanksThanGpusIsNoCauseForAWarning() {
    assertThat(asProcesses(Machine.of("two", 2), 4).succeeded().warnings).isEmpty();
  }

  @Test
  void f12MigSlicesAreNotTakenForOneGpu() {
    SimulatedJob job = asProcesses(example("mig-slices"), 3).succeeded();
    assertThat(job.ringLinks())
        .allMatch(link -> link.kind() == SHARED_HOST && link.reason().contains("MIG"));
    assertThat(job.warnings).isEmpty();
  }

  @Test
  void f13TasksThatSeeOnlyTheirOwnGpuStillLinkDirectlyInNvmlOrder() {
    SimulatedJob job = asProcesses(example("hidden-by-variable"), 3).succeeded();
    assertThat(job.ring).containsExactly(1, 2, 0);
    assertThat(job.ringLinks()).map(Link::kind).containsExactly(IPC_DEVICE, IPC_DEVICE, IPC_DEVICE);
  }

  @Test
  void f13GpusThatACgroupNumbersAlikeAreStillToldApart() {
    SimulatedJob job = asProcesses(example("hidden-by-cgroup"), 2).succeeded();
    assertThat(job.link(0, 1).kind()).isEqualTo(SHARED_HOST);
    assertThat(job.link(0, 1).reason()).containsIgnoringCase("visible");
  }

  @Test
  void f14ContainersWithOneNameAndEqualPidsAreTwoProcesses() {
    SimulatedJob job = asProcesses(example("containers-with-one-name"), 2).succeeded();
    assertThat(job.processes.getFirst().platform().self().pid())
        .isEqualTo(job.processes.getLast().platform().self().pid());
    assertThat(job.link(0, 1).kind()).isEqualTo(SHARED_HOST);
  }

  @Test
  void f14ContainersThatShareOnlyANameTimeOutAndAreToldHowToMeet() {
    Machine apart =
        example("containers-with-one-name")
            .withEveryProcess(process -> ProcessSetup.PLAIN.withContainer(process.container()));
    SimulatedJob job = asProcesses(apart, 2);
    assertThat(job.failures.values())
        .hasSize(2)
        .allMatch(failure -> failure.code() == Result.TIMEOUT);
    assertThat(job.failure(0).culprit()).hasValue(1);
    assertThat(job.failure(0).remedy()).contains("MUSTER_SOCKET_DIR");
  }

  @Test
  void f14HostsWithOneNameAndOneBootIdAreNotTakenForOne() {
    Machine clones =
        Machine.of("clones", 2)
            .withHosts(List.of(Host.numbered(0), Host.numbered(0)))
            .withProcess(1, process -> process.withHost(1));
    assertThat(asProcesses(clones, 2).failures.values())
        .hasSize(2)
        .allMatch(failure -> failure.code() == Result.TIMEOUT);
  }

  @ParameterizedTest
  @EnumSource
  void f15DroppedWritesFallBackAndNameAcs(Sharing sharing) {
    SimulatedJob job = sharing.run(example("acs-drops-writes"), 4);
    assertThat(job.ringLinks())
        .map(Link::kind)
        .containsExactly(sharing.device(), sharing.host(), sharing.device(), sharing.host());
    assertThat(job.link(1, 2).reason()).contains("ACS", "IOMMU");
  }

  @ParameterizedTest
  @EnumSource
  void f16AClaimThatIsFalseOneWayMakesBothEndsFallBack(Sharing sharing) {
    SimulatedJob job = sharing.run(example("false-peer-claim"), 3);
    assertThat(job.ringLinks())
        .map(Link::kind)
        .containsExactly(sharing.host(), sharing.host(), sharing.device());
    assertThat(job.link(0, 1).reason()).contains("test pattern");
    assertThat(job.link(1, 2).reason()).contains("CUDA_ERROR_");
  }

  @ParameterizedTest
  @EnumSource
  void f17NeighboursGetThePeerSlotsAndTheRestFallBack(Sharing sharing) {
    SimulatedJob job = sharing.run(example("too-many-peers"), 10);
    assertThat(job.ringLinks()).map(Link::kind).containsOnly(sharing.device());
    for (int peer = 2; peer < 9; peer++) {
      assertThat(job.link(0, peer).kind()).isEqualTo(sharing.host());
      assertThat(job.link(0, peer).reason()).contains("CUDA_ERROR_");
    }
  }

  @Test
  void f18EachPairAgreesOnCuMemHostMemory() {
    SimulatedJob job = asProcesses(example("cumem-host-on-some"), 3).succeeded();
    assertThat(job.ringLinks()).map(Link::cuMem).containsExactly(false, false, true);
    assertThat(job.link(0, 1).reason()).contains("off on rank 1");
  }

  @Test
  void f19ARefusedImportFallsBackToOrdinarySharedMemory() {
    SimulatedJob job = asProcesses(example("cumem-host-import-refused"), 3).succeeded();
    assertThat(job.ringLinks()).map(Link::cuMem).containsExactly(false, false, true);
    assertThat(job.link(0, 1).kind()).isEqualTo(SHARED_HOST);
    assertThat(job.link(0, 1).reason()).contains("cuMemImportFromShareableHandle");
  }

  @Test
  void f21AJobRunsWithoutNvmlAndSaysSo() {
    SimulatedJob job =
        SimulatedJob.run(example("nvml-mismatch"), true, Options.defaults(), 2, 0, 1).succeeded();
    assertThat(job.ring).containsExactly(1, 2, 0);
    assertThat(job.ringLinks()).map(Link::kind).containsOnly(IPC_DEVICE);
    assertThat(job.warnings).hasSize(3).allMatch(line -> line.contains("LIB_RM_VERSION_MISMATCH"));
  }

  @Test
  void f22ALostGpuOutsideTheJobIsNeverAskedAbout() {
    Machine machine = example("lost-gpu");
    SimulatedJob job = asThreads(machine, 3).succeeded();
    assertThat(job.warnings).isEmpty();
    assertThat(job.processes.getFirst().calls("Nvml.deviceAt"))
        .isNotEmpty()
        .noneMatch(call -> call.contains(machine.gpus().get(1).busId()));
  }

  @ParameterizedTest
  @EnumSource
  void f28ExclusiveGpusLinkWithoutAContextOnThePeer(Sharing sharing) {
    SimulatedJob job = sharing.run(example("exclusive-mode"), 3);
    assertThat(job.ringLinks()).map(Link::kind).containsOnly(sharing.device());
    if (sharing != Sharing.ADDRESSES) {
      assertThat(job.processes.get(1).calls("Driver.retainPrimaryContext"))
          .containsOnly("Driver.retainPrimaryContext[1]");
    }
  }

  @Test
  void f28ASecondProcessOnAnExclusiveGpuFailsAndTheModeIsNamed() {
    SimulatedJob job = SimulatedJob.run(example("exclusive-mode"), true, Options.defaults(), 0, 0);
    assertThat(job.failures.values())
        .map(Failure::code)
        .containsExactlyInAnyOrder(Result.INVALID_DEVICE_INDEX, Result.REMOTE_ERROR);
    assertThat(job.failures.values())
        .allMatch(failure -> failure.detail().contains("EXCLUSIVE_PROCESS"));
  }

  @Test
  void c7OnACubeMeshTheRingByIndexCrossesTheHostTwiceAndTheDefaultNever() {
    Machine dgx = Machine.preset("dgx1-v100");
    assertThat(asThreads(dgx, 8).succeeded().ringLinks())
        .noneMatch(link -> link.kind() == ZERO_COPY_HOST);

    Options byIndex = Options.defaults().ringOrder(RingOrder.NVML_INDEX);
    SimulatedJob job = SimulatedJob.run(dgx, false, byIndex, 0, 1, 2, 3, 4, 5, 6, 7).succeeded();
    assertThat(job.ring).isSorted();
    assertThat(job.ringLinks())
        .filteredOn(link -> link.kind() == ZERO_COPY_HOST)
        .map(Link::from)
        .containsExactly(3, 7);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theFastestRingOnACubeMeshHasTwoNvLinksAtEveryStep(boolean apart) {
    Machine dgx = Machine.preset("dgx1-v100");
    SimulatedJob job =
        SimulatedJob.run(
                dgx,
                apart,
                Options.defaults().ringOrder(RingOrder.FASTEST_LINKS),
                IntStream.range(0, 8).toArray())
            .succeeded();
    assertThat(job.ringLinks())
        .hasSize(8)
        .allSatisfy(
            link -> {
              assertThat(link.kind()).isEqualTo(apart ? IPC_DEVICE : DIRECT_DEVICE);
              assertThat(dgx.wiring().connections().at(link.from(), link.to()).label())
                  .isEqualTo("NV2");
            });
  }
}
