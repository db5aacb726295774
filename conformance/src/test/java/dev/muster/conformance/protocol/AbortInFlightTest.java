package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.ranks;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.Platform;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank aborts between the two barriers of an operation that works in its buffer. */
class AbortInFlightTest {
  private static final int COUNT = 5000;

  /**
   * Rank 0's news is slow, so only the board can tell rank 1 that what it read is not to be used.
   */
  @ParameterizedTest
  @ValueSource(strings = {"0 1", "0 0", "-1 -1"})
  void whatWasReadFromAnAbortedRankIsNoResult(String devices) {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    Meddler meddler = new Meddler(job);
    ranks(
        job,
        devices,
        (comm, platform) -> {
          Buffer buffer = comm.allocate(4L * COUNT);
          long stream = comm.stream();
          comm.barrier();
          if (comm.rank() == 0) {
            meddler.delay(0, "sockets.send", Duration.ofMillis(200));
            later(platform, 5 * MILLI, comm::abort);
            comm.send(buffer, COUNT, FLOAT32, 1, stream);
          } else {
            holdUpTheRead(meddler, platform);
            comm.receive(buffer, COUNT, FLOAT32, 0, stream);
          }
          comm.await(stream);
        });
    assertThat(job.stories()).containsExactly("INVALID_USAGE@0", "REMOTE_ERROR@0");
  }

  /** The stream passes the first operation's closing barrier with no kernel to notice the halt. */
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

  /** The last thing that rank 1 does before it reads is to empty its mailbox. */
  private static void holdUpTheRead(Meddler meddler, Platform platform) {
    meddler.replace(
        1,
        "words.store",
        (original, given) -> {
          if ((long) given[1] == 0) {
            Interrupts.sleep(platform.tasks(), 20 * MILLI);
          }
          return original.call(given);
        });
  }
}
