package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Result;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank aborts an operation for which it has offered its buffer to a peer. */
class AbortInFlightTest {
  private static final int COUNT = 40_000;

  /** Rank 0's news is slow, so only its link can tell rank 1 that the offer is withdrawn. */
  @ParameterizedTest
  @ValueSource(strings = {"0 1", "0 0", "-1 -1"})
  void aLateSendNeitherSucceedsNorWritesToARankThatHasAborted(String devices) {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    Meddler meddler = new Meddler(job);
    ranks(
        job,
        devices,
        (comm, platform) -> {
          Buffer buffer = comm.allocate(4L * COUNT);
          long stream = comm.stream();
          buffer.write(new float[] {1});
          comm.barrier();
          if (comm.rank() == 1) {
            platform.tasks().sleep(20 * MILLI);
            comm.send(buffer, COUNT, FLOAT32, 0, stream);
            comm.await(stream);
            return;
          }
          meddler.delay(0, "sockets.send", Duration.ofMillis(200));
          later(platform, 5 * MILLI, comm::abort);
          refused(
              Result.INVALID_USAGE,
              () -> {
                comm.receive(buffer, COUNT, FLOAT32, 1, stream);
                comm.await(stream);
              });
          buffer.write(new float[] {7});
          platform.tasks().sleep(100 * MILLI);
          assertThat(buffer.readFloats(1)).containsExactly(7);
        });
    assertThat(job.stories()).containsExactly("SUCCESS", "REMOTE_ERROR@0");
  }

  /** The abort comes while the stream waits between two launches, with no kernel to notice it. */
  @Test
  void anAbortedRankDoesNotStartItsNextOperation() {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    Meddler meddler = new Meddler(job);
    ranks(
        job,
        "0 0",
        (comm, platform) -> {
          Buffer buffer = comm.allocate(4L * COUNT);
          long stream = comm.stream();
          comm.barrier();
          if (comm.rank() == 0) {
            meddler.delay(0, "sockets.send", Duration.ofMillis(200));
            later(platform, 5 * MILLI, comm::abort);
          } else {
            meddler.delay(1, "streams.waitUntilNonZero", Duration.ofMillis(20));
          }
          comm.allReduce(buffer, buffer, COUNT, FLOAT32, SUM, stream);
          comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, stream);
          comm.allReduce(buffer, buffer, 2, FLOAT32, SUM, stream);
          comm.await(stream);
        });
    assertThat(job.stories()).containsExactly("INVALID_USAGE@0", "REMOTE_ERROR@0");
  }
}
