package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.rules.Rules;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PeerAccess;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class GateTest {
  private static final Machine HEALTHY = Machine.of("node", 3);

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
