package dev.muster.conformance.protocol;

import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.Result.SYSTEM_ERROR;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class PendingJoinTest {
  private static final Options CPU = SimulatedJob.OPTIONS.cpu(true).bufferSize(4096);

  private final SimulatedJob job = new SimulatedJob("no-gpu", 1);

  private static void peer(Backend backend) {
    try (Communicator comm = backend.join(ID, 1, 2, CPU)) {
      comm.barrier();
    }
  }

  @Test
  void closingAJoinThatNobodyTookAbortsItsCommunicator() {
    job.process(
            backend -> {
              try (PendingJoin pending = backend.startJoin(ID, 0, 2, CPU)) {
                backend.platform().tasks().sleep(100 * MILLI);
                assertThat(pending.isDone()).isTrue();
              }
              backend.platform().tasks().sleep(SECOND);
              assertThat(held(job, 0, Resource.DESCRIPTOR)).isZero();
            })
        .process(PendingJoinTest::peer);
    assertThat(job.stories()).containsExactly("SUCCESS", "REMOTE_ERROR@0");
    assertThat(job.endings.get(1).thrown()).hasMessageContaining("aborted");
  }

  @Test
  void closingAJoinThatWasTakenLeavesItsCommunicatorAlone() {
    job.process(
            backend -> {
              PendingJoin pending = backend.startJoin(ID, 0, 2, CPU);
              try (Communicator comm = pending.await()) {
                pending.close();
                comm.barrier();
              }
            })
        .process(PendingJoinTest::peer)
        .succeed();
  }

  @Test
  void anInterruptCancelsTheJoinAndIsKept() {
    job.process(
            backend -> {
              PendingJoin pending = backend.startJoin(ID, 0, 2, CPU);
              Thread.currentThread().interrupt();
              refused(INVALID_USAGE, pending::await, "cancelled");
              assertThat(Thread.interrupted()).isTrue();
              assertThat(backend.awaitReleased(Duration.ofSeconds(2))).isTrue();
              assertThat(held(job, 0, Resource.DESCRIPTOR)).isZero();
            })
        .succeed();
  }

  @Test
  void aJoinThatGetsNoThreadIsDoneAndSaysWhy() {
    new Meddler(job).fail(0, "tasks.start", Errno.EAGAIN);
    job.process(
            backend -> {
              PendingJoin pending = backend.startJoin(ID, 0, 2, CPU);
              assertThat(pending.isDone()).isTrue();
              refused(SYSTEM_ERROR, pending::await, "EAGAIN");
            })
        .succeed();
  }
}
