package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.platform.Sockets;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * Linux limits the descriptors that one user has on their way, and ranks pass one for each pair.
 */
class DescriptorsInFlightTest {
  private static final int RANKS = 24;
  private static final Machine TIGHT =
      Machine.preset("dgx-a100").withLimits(Limits.DEFAULTS.withDescriptors(80));
  private static final Options SMALL = OPTIONS.cpu(true).bufferSize(4096);

  @Test
  void theHostWaitsForGuestsThatAreSlowToTakeTheirSockets() {
    SimulatedJob job = new SimulatedJob(TIGHT, 1);
    for (int rank = 0; rank < RANKS; rank++) {
      int self = rank;
      job.process(
          backend -> {
            backend
                .platform()
                .tasks()
                .sleep(self == 0 ? 0 : self < RANKS - 1 ? 10_000_000 : 300_000_000);
            backend.join(ID, self, RANKS, SMALL).close();
          });
    }
    pause(job, 200, 600);
    job.succeed();
  }

  @Test
  void ranksWaitForPeersThatAreSlowToTakeTheirSegments() {
    SimulatedJob job =
        new SimulatedJob(TIGHT, 1)
            .ranks(
                Collections.nCopies(RANKS, -1),
                1,
                SMALL,
                Map.of(),
                (comm, platform) -> {
                  platform.tasks().sleep(1_000_000_000);
                  comm.node().createWindow(24).selfTest();
                });
    job.succeed();
  }

  @Test
  void aLimitThatAnotherProgramUsesUpIsReported() {
    SimulatedJob job = new SimulatedJob(TIGHT, 1);
    job.process(
        backend -> {
          Sockets sockets = backend.platform().sockets();
          Sockets.Pair pair = sockets.createPair();
          int eventfd = backend.platform().descriptors().createEventFd();
          for (int i = 0; i <= 80; i++) {
            assertThat(sockets.send(pair.first(), ByteBuffer.allocate(1), eventfd)).isOne();
          }
          backend.platform().tasks().sleep(20_000_000_000L);
          List.of(eventfd, pair.first(), pair.second())
              .forEach(backend.platform().descriptors()::close);
        });
    for (int rank = 0; rank < 2; rank++) {
      int self = rank;
      job.process(
          backend -> {
            backend.platform().tasks().sleep((self + 1) * 100_000_000L);
            backend.join(ID, self, 2, SMALL).close();
          });
    }
    assertThat(job.stories()).containsExactly("SUCCESS", "SYSTEM_ERROR@0", "REMOTE_ERROR@0");
    assertThat(job.endings.get(1).thrown()).hasMessageContainingAll("ETOOMANYREFS", "ulimit -n");
  }

  private static void pause(SimulatedJob job, int fromMillis, int untilMillis) {
    for (SimulatedProcess guest : job.simulation.processes().subList(1, RANKS / 2)) {
      job.simulation.after(Duration.ofMillis(fromMillis), guest::stop);
      job.simulation.after(Duration.ofMillis(untilMillis), guest::resume);
    }
  }
}
