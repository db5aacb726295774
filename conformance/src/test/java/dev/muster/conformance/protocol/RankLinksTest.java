package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.Checks.log;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DebugLevel;
import dev.muster.Link;
import dev.muster.sim.Report;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a rank tells of its links. */
class RankLinksTest {
  @ParameterizedTest
  @CsvSource({
    "0, 1, true, true",
    "0 1 2, 3, true, true",
    "0 1 2, 1, true, false",
    "0 1 2, 3, false, false",
    "0 -1, 2, true, false"
  })
  void aRingIsDirectOnlyOverDeviceLinksInOneProcess(
      String devices, int perProcess, boolean peerAccess, boolean direct) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers(devices),
            perProcess,
            OPTIONS.bufferSize(4096).peerAccess(peerAccess),
            Map.of(),
            (comm, _) -> {
              assertThat(comm.isRingDirect()).isEqualTo(direct);
              assertThat(comm.links())
                  .extracting(Link::from)
                  .hasSize(comm.size())
                  .allMatch(from -> from == comm.rank());
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({"0 0, true", "0 1, false"})
  void sharingAGpuWhileOthersAreIdleIsWarnedOf(String devices, boolean warned) {
    Report report =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers(devices),
                1,
                OPTIONS.bufferSize(4096).debug(DebugLevel.WARN),
                Map.of(),
                (_, _) -> {})
            .succeed();
    assertThat(log(report).contains("ranks 0 and 1 share a GPU")).isEqualTo(warned);
  }
}
