package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.rules.Rules;
import dev.muster.platform.DeviceAttribute;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class GateTest {
  private static final Machine HEALTHY = Machine.of("node", 3);
  private static final Connection MEASURED =
      Connection.over(PciePath.PHB).withSpeed(20).withLatency(3);
  private static final Machine SERVER =
      HEALTHY
          .withEveryGpu(
              gpu ->
                  gpu.withPcie(PcieLink.of(5, 16))
                      .withSpeeds(gpu.speeds().withMemory(1000).withHostLink(50)))
          .withLimits(Limits.DEFAULTS.withHugePages(8))
          .withWiring(
              wiring ->
                  wiring
                      .withConnection(0, 1, Connection.of(18, PciePath.PIX))
                      .withConnection(0, 2, MEASURED)
                      .withNvSwitch(true)
                      .withNics(List.of(Nic.of("mlx5_0", Collections.nCopies(3, PciePath.PHB)))));

  @Test
  void aMachineLikeItsFilePassesWithEveryPairProved() {
    List<Verdict> verdicts = verdicts(HEALTHY, HEALTHY);

    assertThat(verdicts).allMatch(verdict -> verdict.status() == Verdict.Status.PASSED);
    assertThat(verdicts)
        .extracting(Verdict::id)
        .contains("expect.0-1", "expect.0-2", "expect.1-2", "expect.2-2");
  }

  @Test
  void aMissingGpuFails() {
    assertThat(failures(HEALTHY.withGpu(1, gpu -> gpu.withLost(true)), HEALTHY))
        .containsExactly("expect.gpus: node has 3 GPUs, but 2 are here");
  }

  @Test
  void aFallbackFailsUnlessTheFileExplainsIt() {
    Machine acs =
        HEALTHY.withWiring(wiring -> wiring.withPeerAccess(0, 2, PeerAccess.WRITES_DROPPED));

    assertThat(failures(acs, HEALTHY))
        .singleElement()
        .asString()
        .contains(
            "expect.0-2",
            "ZERO_COPY_HOST, not DIRECT_DEVICE",
            "SHARED_HOST, not IPC_DEVICE",
            "ACS");
    assertThat(failures(acs, acs)).isEmpty();
    assertThat(failures(HEALTHY, acs)).isEmpty();
  }

  @Test
  void aSettingOfTheMachineThatForcesAFallbackFails() {
    assertThat(failures(HEALTHY.withFile("/etc/nccl.conf", "NCCL_P2P_DISABLE=1"), HEALTHY))
        .hasSize(6)
        .allMatch(failure -> failure.contains("switched off"));
  }

  @Test
  void aSkipFailsUnlessTheFileExplainsIt() {
    Machine blind = HEALTHY.withNvml(NvmlState.ABSENT);

    assertThat(failures(blind, HEALTHY))
        .singleElement()
        .asString()
        .contains("expect.skips", "1.5 needs NVML");
    assertThat(failures(blind, blind)).isEmpty();
  }

  static Stream<Arguments> lesserNodes() {
    Machine file = SERVER;
    return Stream.of(
        arguments(
            file.withWiring(old -> old.withConnection(0, 1, Connection.over(PciePath.PIX))),
            "GPUs 0 and 1 have 0 NVLinks, not 18"),
        arguments(file.withWiring(old -> old.withNvSwitch(false)), "no NVLink to an NVSwitch"),
        arguments(
            file.withWiring(old -> old.withConnection(1, 2, Connection.over(PciePath.SYS))),
            "GPUs 1 and 2 are joined by SYS, not PHB"),
        arguments(
            file.withWiring(old -> old.withPeerAccess(0, 2, PeerAccess.NONE)),
            "GPUs 0 and 2 have no working peer access"),
        arguments(file.withWiring(old -> old.withNics(List.of())), "0 working RDMA cards, not 1"),
        arguments(
            file.withGpu(1, gpu -> gpu.withMemoryBytes(15L << 30)),
            "GPU 1 has 15,360 MiB of memory, not 16,384 MiB"),
        arguments(file.withGpu(2, gpu -> gpu.withMultiprocessors(79)), "79 multiprocessors"),
        arguments(file.withGpu(0, gpu -> gpu.withComputeCapability(7, 5)), "7.5, not 8.0"),
        arguments(file.withGpu(0, gpu -> gpu.withMig(true)), "GPU 0 is a MIG slice"),
        arguments(
            file.withGpu(0, gpu -> gpu.withComputeMode(Gpu.ComputeMode.EXCLUSIVE_PROCESS)),
            "EXCLUSIVE_PROCESS"),
        arguments(
            file.withGpu(0, gpu -> gpu.withCuMemHost(Gpu.CuMemHost.CREATE_REFUSED)), "cuMem host"),
        arguments(
            file.withGpu(0, gpu -> gpu.withAttribute(DeviceAttribute.DMA_BUF_SUPPORTED, 0)),
            "GPU 0 lacks dma-buf"),
        arguments(file.withGpu(1, gpu -> gpu.withFaults(GpuFault.REMAP_FAILED)), "REMAP_FAILED"),
        arguments(file.withGpu(1, gpu -> gpu.withEcc(false)), "GPU 1 has no ECC"),
        arguments(
            file.withGpu(2, gpu -> gpu.withPcie(PcieLink.of(4, 16))), "Gen4 x16, not Gen5 x16"),
        arguments(
            file.withGpu(0, gpu -> gpu.withSpeeds(gpu.speeds().withMemory(840))),
            "GPU 0 reaches 840.0 GB/s in its memory, not 1000.0"),
        arguments(
            file.withGpu(0, gpu -> gpu.withSpeeds(gpu.speeds().withHostLink(0))),
            "GPU 0 could not be measured to the host"),
        arguments(
            file.withWiring(old -> old.withConnection(0, 2, MEASURED.withSpeed(16))),
            "GPU 0 reaches 16.0 GB/s to GPU 2, not 20.0"),
        arguments(
            file.withWiring(old -> old.withConnection(0, 2, MEASURED.withLatency(12))),
            "latency of 12.0 us to GPU 2, not 3.0"),
        arguments(file.withDriver(CudaDriver.of(12080)), "for CUDA 12.8, which is older"),
        arguments(file.withDriver(file.driver().withRelease("580.9.01")), "580.9.01"),
        arguments(file.withDriver(file.driver().without("cuMemCreate")), "lacks cuMemCreate"),
        arguments(
            file.withDriver(file.driver().withState(CudaDriver.State.MISMATCHED)),
            "The driver does not start"),
        arguments(file.withNvml(NvmlState.MISMATCHED), "NVML does not start"),
        arguments(file.withNumaNodes(List.of(NumaNode.of(0, 0, 8))), "8 CPUs, not 16"),
        arguments(file.withLimits(file.limits().withDescriptors(1024)), "1024 descriptors"),
        arguments(file.withLimits(file.limits().withLockedBytes(8 << 20)), "8 MiB of locked"),
        arguments(file.withLimits(file.limits().withHugePages(0)), "0 MiB of huge pages"),
        arguments(file.withContainer(Container.host().withShmBytes(64 << 20)), "of /dev/shm"),
        arguments(file.withContainer(Container.host().withMemfdRefused(true)), "memfd_create"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("lesserNodes")
  void aNodeThatIsLessFailsAndOneThatIsMorePasses(Machine lesser, String reason) {
    assertThat(shortfalls(lesser, SERVER)).singleElement().asString().contains(reason);
    assertThat(shortfalls(SERVER, lesser)).isEmpty();
  }

  private static List<String> shortfalls(Machine node, Machine file) {
    List<String> reasons = new ArrayList<>();
    new Gate(SimLab.on(node, List.of()), file)
        .checkCapture(node, 0.15, verdict -> reasons.addAll(verdict.reason().lines().toList()));
    return reasons;
  }

  private static List<String> failures(Machine found, Machine expected) {
    return verdicts(found, expected).stream()
        .filter(verdict -> verdict.status() != Verdict.Status.PASSED)
        .map(verdict -> verdict.id() + ": " + verdict.reason())
        .toList();
  }

  private static List<Verdict> verdicts(Machine found, Machine expected) {
    Gate gate = new Gate(SimLab.on(found, List.of()), expected);
    List<Verdict> verdicts = new ArrayList<>();
    gate.checkGpus(verdicts::add);
    verdicts.add(gate.checkSkips(Rules.all()));
    return verdicts;
  }
}
